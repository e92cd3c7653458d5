# SPDX-License-Identifier: BSD-3-Clause
# How a codelet's folder is built: codelet.c once, cpu.c for each instruction set and precision, and device.cl embedded.
codelet_files = $(patsubst $(srcdir)/%,%,$(wildcard $(foreach name,$(codelets),$(addprefix $(srcdir)/codelets/$(name)/*.,c h cl))))
kernel_texts = $(device_sources) $(filter %.cl,$(codelet_files))

if X86
cpu_variants = generic64 generic32 avx2_64 avx2_32 avx512_64 avx512_32
else
cpu_variants = generic64 generic32
endif
# No result changes by these: they only let loops with a square root or a choice in them vectorise.
cpu_flags = -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast
avx2_flags = -mavx2 -mfma
avx512_flags = $(avx2_flags) -mavx512f -mavx512dq -mavx512vl -mprefer-vector-width=512

codelet_objects = $(foreach name,$(codelets),codelets/$(name)/codelet.lo \
    $(foreach variant,$(cpu_variants),codelets/$(name)/cpu-$(variant).lo)) $(patsubst %.cl,%.embed.lo,$(kernel_texts))
libcore_la_LIBADD += $(codelet_objects)
EXTRA_libcore_la_DEPENDENCIES = $(codelet_objects)

compile_codelet = $(AM_V_CC)$(MKDIR_P) $(@D) && $(LTCOMPILE) -MD -MP -MT $@ -MF $@.d -c -o $@ $<
-include $(addsuffix .d,$(codelet_objects))

codelets/%/codelet.lo: codelets/%/codelet.c
	$(compile_codelet)
%.embed.lo: %.embed.c
	$(compile_codelet)
%/cpu-generic64.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=generic64
%/cpu-generic32.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=generic32
%/cpu-avx2_64.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=avx2_64 $(avx2_flags)
%/cpu-avx2_32.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=avx2_32 $(avx2_flags)
%/cpu-avx512_64.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=avx512_64 $(avx512_flags)
%/cpu-avx512_32.lo: %/cpu.c
	$(compile_codelet) $(cpu_flags) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=avx512_32 $(avx512_flags)

# codelets/gp/kernel/device.cl becomes the symbol codelets_gp_kernel_device_kernels.
embed_kernels = $(srcdir)/tools/embed-kernels $(subst /,_,$*)_kernels $< -I$(srcdir) -I$(srcdir)/include
nvcc_command = $(NVCC) $(CUDA_ARCH_FLAGS) --Werror all-warnings
if CUDA
embed_cuda = -- $(nvcc_command)
endif
kernel_headers = $(filter %.h,$(codelet_files)) $(wildcard $(srcdir)/codelets/*.h $(srcdir)/codelets/*/*.h \
    $(srcdir)/include/crux/device/*.h $(srcdir)/runtime/device/dense.h)
%.embed.c: %.cl $(kernel_headers) tools/embed-kernels config.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(embed_kernels) $(embed_cuda) >$@.tmp && mv $@.tmp $@
.PRECIOUS: %.embed.c

codelets/registry.lo: codelets/list.h
codelets/list.h: $(srcdir)/codelets/local.mk
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf 'CODELET(%s)\n' $(subst /,_,$(codelets)) >$@

# Compiles the CUDA side even where StarPU has no CUDA, and so nothing could run it.
%.cuda-check: %.cl $(kernel_headers)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(embed_kernels) -- $(nvcc_command) >/dev/null && touch $@
check-cuda-compiles: $(patsubst %.cl,%.cuda-check,$(kernel_texts))
	$(AM_V_CC)$(COMPILE) -c -o /dev/null $(srcdir)/runtime/device/cuda.c
.PHONY: check-cuda-compiles

EXTRA_DIST += $(codelet_files) $(device_sources) tools/embed-kernels
CLEANFILES += codelets/list.h $(codelet_objects) $(addsuffix .d,$(codelet_objects)) \
    $(patsubst %.lo,%.o,$(codelet_objects)) $(join $(dir $(codelet_objects)),$(patsubst %.lo,.libs/%.o,$(notdir $(codelet_objects)))) \
    $(patsubst %.cl,%.embed.c,$(kernel_texts)) $(patsubst %.cl,%.cuda-check,$(kernel_texts))
