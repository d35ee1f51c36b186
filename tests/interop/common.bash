# Shared by the suites that hand rec-export's output to its real consumers.

BATS_TEST_DIRNAME=$(dirname "$BATS_TEST_DIRNAME")
# shellcheck source=tests/common.bash
source "$BATS_TEST_DIRNAME/common.bash"
