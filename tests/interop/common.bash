# Shared by the suites that hand rec-export's output to its real consumers.

# shellcheck source=tests/common.bash
BATS_TEST_DIRNAME=$BATS_TEST_DIRNAME/.. source "$BATS_TEST_DIRNAME/../common.bash"
