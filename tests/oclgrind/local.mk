# SPDX-License-Identifier: BSD-3-Clause
# `make check-oclgrind` runs every device kernel under Oclgrind; CODELETS=... names some. `make check` tests the check.
if CMOCKA
if OPENCL
check_PROGRAMS += %D%/codelets
%C%_codelets_SOURCES = %D%/launches.c %D%/libraries.c
%C%_codelets_LDADD = $(tests_codelets_codelets_test_OBJECTS) $(tests_codelets_codelets_test_LDADD)
TESTS += %D%/test_check.py

check-oclgrind: %D%/codelets
	$(srcdir)/%D%/check $< $(if $(CODELETS),--codelets $(CODELETS),--texts $(device_sources) $(filter codelets/%.cl,$(codelet_files)))
endif
endif
.PHONY: check-oclgrind
EXTRA_DIST += %D%/check %D%/test_check.py

clean-local: clean-oclgrind
clean-oclgrind:
	rm -rf %D%/home
.PHONY: clean-oclgrind
