/* The encoding of Intel PT packets (Intel SDM, volume 3), for the decoder and for soft_pt. */
#pragma once

/* A packet's first byte. Those with a mask keep a payload in the other bits. */
enum pp_pt_opcode {
	PP_PT_OPC_PAD = 0x00,
	PP_PT_OPC_EXTENDED = 0x02,
	PP_PT_OPC_TSC = 0x19,
	PP_PT_OPC_MTC = 0x59,
	PP_PT_OPC_MODE = 0x99,
	PP_PT_OPC_TRIG = 0xd9,
	PP_PT_OPM_TNT = 0x01, /* a short TNT has this bit clear */
	PP_PT_OPC_CYC = 0x03,
	PP_PT_OPM_CYC = 0x03,
	PP_PT_OPC_BIP = 0x04,
	PP_PT_OPM_BIP = 0x07,
	PP_PT_OPC_TIP_PGD = 0x01,
	PP_PT_OPC_TIP = 0x0d,
	PP_PT_OPC_TIP_PGE = 0x11,
	PP_PT_OPC_FUP = 0x1d,
	PP_PT_OPM_IP = 0x1f,
};

/* The byte after PP_PT_OPC_EXTENDED. */
enum pp_pt_extended_opcode {
	PP_PT_EXT_CBR = 0x03,
	PP_PT_EXT_PTW_4 = 0x12,
	PP_PT_EXT_CFE = 0x13,
	PP_PT_EXT_PWRE = 0x22,
	PP_PT_EXT_PSBEND = 0x23,
	PP_PT_EXT_PTW_8 = 0x32,
	PP_PT_EXT_BEP = 0x33,
	PP_PT_EXT_PIP = 0x43,
	PP_PT_EXT_EVD = 0x53,
	PP_PT_EXT_EXSTOP = 0x62,
	PP_PT_EXT_BBP = 0x63,
	PP_PT_EXT_TMA = 0x73,
	PP_PT_EXT_PSB = 0x82,
	PP_PT_EXT_STOP = 0x83,
	PP_PT_EXT_PWRX = 0xa2,
	PP_PT_EXT_TNT = 0xa3,
	PP_PT_EXT_MWAIT = 0xc2,
	PP_PT_EXT_MNT = 0xc3, /* and then PP_PT_EXT2_MNT */
	PP_PT_EXT_VMCS = 0xc8,
	PP_PT_EXT_OVF = 0xf3,
	PP_PT_EXT2_MNT = 0x88,
};

/* Fields of packets. */
enum {
	PP_PT_IP_BIT = 0x80,         /* of PTW, EXSTOP, BEP, CFE and TRIG: a FUP follows */
	PP_PT_IP_BYTES_SHIFT = 5,    /* of TIP and FUP */
	PP_PT_IP_BYTES_VALID = 0x5e, /* a bit for each value that comes with an address */
	PP_PT_CYC_MORE = 0x04,
	PP_PT_BBP_NARROW = 0x80, /* its items have 4 bytes */
	PP_PT_TYPE_MASK = 0x1f,  /* of BBP and CFE */
	PP_PT_EVD_TYPE_MASK = 0x3f,
	PP_PT_TRIG_HAS_COUNT = 0x40,
	PP_PT_MODE_LEAF_SHIFT = 5,
	PP_PT_MODE_64 = 1, /* CS.L */
	PP_PT_MODE_32 = 2, /* CS.D */
	PP_PT_MODE_IF = 4,
	PP_PT_MODE_IN_TX = 1,
	PP_PT_MODE_TX_ABORT = 2,
	PP_PT_PIP_GUEST = 1, /* NR */
	PP_PT_TMA_CTC_MASK = 0xffff,
	PP_PT_TMA_FC_SHIFT = 24,
	PP_PT_TMA_FC_MASK = 0x1ff,
	PP_PT_TNT_BITS = 6, /* of a short TNT. They lie below a stop bit, the oldest highest. */
	PP_PT_NO_BITS = 1,
};
