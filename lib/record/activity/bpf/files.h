/* Describes the file or socket behind a descriptor. */
#pragma once

#include <bpf/bpf_core_read.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};
struct files_struct {
	struct fdtable *fdt;
};
struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};
struct fs_struct {
	struct path root;
};
struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};
struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
	__u32 i_generation;
};
struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};
struct dentry_operations {
	void *d_dname;
};
struct file_system_type {
	const char *name;
};
struct super_block {
	struct file_system_type *s_type;
};
struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	const struct dentry_operations *d_op;
	struct super_block *d_sb;
};
struct vfsmount {
	struct dentry *mnt_root;
};
struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};
struct in6_addr {
	__u8 bytes[16];
};
struct sock_common {
	__u32 skc_daddr, skc_rcv_saddr;
	__u16 skc_dport, skc_num, skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};
struct socket {
	short type;
	struct sock *sk;
};
struct unix_address {
	int len;
};
struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
};
#pragma clang attribute pop

enum {
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	FILE_TYPE_MASK = 0170000,
	FILE_TYPE_SOCKET = 0140000,
	NAME_SIZE = 256,
	PATH_DEPTH = 32,
};

static __always_inline struct file *file_of(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = task->files->fdt;
	struct file *file = 0;

	if (descriptor < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(file), table->fd + descriptor);
	return file;
}

static __always_inline int is_socket(struct file *file)
{
	return (BPF_CORE_READ(file, f_inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET &&
	       BPF_CORE_READ(file, private_data);
}

/* It changes if the description would, short of the renaming of a directory. */
static __always_inline __u64 file_token(struct file *file, __u32 tid)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u64 token =
		pp_digest_word(pp_digest_word(tid, (__u64)inode), BPF_CORE_READ(inode, i_ino));

	if ((BPF_CORE_READ(inode, i_mode) & FILE_TYPE_MASK) == FILE_TYPE_SOCKET) {
		struct socket *socket = BPF_CORE_READ(file, private_data);
		struct sock_common *common = (void *)BPF_CORE_READ(socket, sk);

		return pp_digest_word(pp_digest_word(token, BPF_CORE_READ(common, skc_daddr)),
				      (__u64)BPF_CORE_READ(common, skc_dport) << 16 |
					      BPF_CORE_READ(common, skc_num));
	}

	struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);

	return pp_digest_word(pp_digest_word(token, (__u64)entry),
			      BPF_CORE_READ(entry, d_name.hash_len));
}

static __always_inline void describe_unix_socket(struct unix_sock *own, struct pp_socket *out)
{
	struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
	struct unix_address *address = BPF_CORE_READ(own, addr) ?: BPF_CORE_READ(peer, addr);
	const __u64 size = (__u32)BPF_CORE_READ(address, len) - sizeof(short);

	/* A struct sockaddr_un follows. */
	if (size < sizeof(out->path))
		bpf_probe_read_kernel(out->path, size,
				      (char *)address + bpf_core_type_size(struct unix_address) +
					      sizeof(short));
}

static __always_inline void describe_socket(struct file *file, struct pp_socket *out)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock_common *common = (void *)BPF_CORE_READ(socket, sk);

	__builtin_memset(out, 0, sizeof(*out));
	out->inode = BPF_CORE_READ(file, f_inode, i_ino);
	out->type = BPF_CORE_READ(socket, type);
	out->family = BPF_CORE_READ(common, skc_family);
	out->local_port = BPF_CORE_READ(common, skc_num);
	out->remote_port = BPF_CORE_READ(common, skc_dport);
	if (out->family == FAMILY_INET) {
		bpf_core_read(out->local, 4, &common->skc_rcv_saddr);
		bpf_core_read(out->remote, 4, &common->skc_daddr);
	} else if (out->family == FAMILY_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(out->local, 16, &common->skc_v6_rcv_saddr);
		bpf_core_read(out->remote, 16, &common->skc_v6_daddr);
	} else if (out->family == FAMILY_UNIX) {
		describe_unix_socket((void *)common, out);
	}
}

static __always_inline void describe_pseudo_file(struct file *file, struct dentry *entry,
						 struct pp_pseudo_file *out)
{
	out->inode = BPF_CORE_READ(file, f_inode, i_ino);
	bpf_probe_read_kernel_str(out->system, sizeof(out->system),
				  BPF_CORE_READ(entry, d_sb, s_type, name));
	bpf_probe_read_kernel_str(out->name, sizeof(out->name), BPF_CORE_READ(entry, d_name.name));
}

/* Goes up through the mounts, as far as the task's root. */
static __always_inline void list_names(struct file *file, struct task_struct *task,
				       struct pp_activity *head, char *text)
{
	const __u64 offset = bpf_core_field_offset(struct mount, mnt);
	struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
	struct mount *mount = (void *)BPF_CORE_READ(file, f_path.mnt) - offset;

	head->text_form = PP_TEXT_CUT;
	for (int depth = 0; depth < PATH_DEPTH; depth++) {
		/* Read back, so that the verifier need not follow each length. */
		const __u64 size = *(volatile __u16 *)&head->text_size;

		if (entry == task->fs->root.dentry && (void *)mount + offset == task->fs->root.mnt)
			goto whole;
		if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			if (mount == BPF_CORE_READ(mount, mnt_parent))
				goto whole;
			entry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = BPF_CORE_READ(mount, mnt_parent);
			continue;
		}
		if (size > PP_ACTIVITY_TEXT - NAME_SIZE || entry == BPF_CORE_READ(entry, d_parent))
			return;

		const long added = bpf_probe_read_kernel_str(text + size, NAME_SIZE,
							     BPF_CORE_READ(entry, d_name.name));

		if (added <= 0)
			return;
		*(volatile __u16 *)&head->text_size = size + added;
		entry = BPF_CORE_READ(entry, d_parent);
	}
	return;
whole:
	head->text_form = PP_TEXT_NAMES;
	if (!head->text_size)
		text[head->text_size++] = 0; /* the root itself */
}

static __always_inline void describe_file(struct file *file, struct task_struct *task,
					  struct pp_activity *head, char *text)
{
	struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);

	head->text_size = 0;
	if (is_socket(file)) {
		describe_socket(file, (void *)text);
		head->text_form = PP_TEXT_SOCKET;
		head->text_size = sizeof(struct pp_socket);
	} else if (entry == BPF_CORE_READ(entry, d_parent) && BPF_CORE_READ(entry, d_op, d_dname)) {
		describe_pseudo_file(file, entry, (void *)text);
		head->text_form = PP_TEXT_PSEUDO;
		head->text_size = sizeof(struct pp_pseudo_file);
	} else {
		list_names(file, task, head, text);
	}
}
