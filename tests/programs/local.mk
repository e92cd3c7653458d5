# SPDX-License-Identifier: BSD-3-Clause
gp_program_tests = %D%/test_gp_fit.py %D%/test_gp_predict.py %D%/test_gp_bad_input.py %D%/test_gp_parallel.py \
    %D%/test_gp_acceptance.py
TESTS += $(gp_program_tests)
EXTRA_DIST += $(gp_program_tests) %D%/gp_support.py %D%/conftest.py
TESTS += %D%/test_info.py
EXTRA_DIST += %D%/test_info.py
