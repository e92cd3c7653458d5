# SPDX-License-Identifier: BSD-3-Clause
# How a codelet's folder is built: codelet.c once, cpu.c for each instruction set and precision, and device.cl embedded.
# Crux's own build and the installed crux.mk both read this text, so it keeps to what Automake can parse. They set:
#
#   CRUX_PORTABLE, CRUX_FLOAT64   patterns of the folders that need no vector paths, and of those that need no float32
#   CRUX_EXACT                    patterns of those whose arithmetic must give the same bits on every device
#   CRUX_FLOAT32                  patterns of those that need no float64
#   CRUX_UNOPTIMIZED              the instruction sets, if any, to compile quickly into slow code; from the environment
#   crux_all_objects              every object that these rules are to make
#   crux_source                   the folder that the codelets' folders are relative to
#   crux_o, crux_compile          the suffix of an object, and the compiler with its flags
#   crux_x86                      not empty if that compiles for x86-64
#   crux_embedder, crux_includes  embed-kernels, and its options that find the headers
#   crux_nvcc                     nvcc with its flags, or nothing

crux_bits = $(if $(filter $(CRUX_FLOAT32),$1),,64) $(if $(filter $(CRUX_FLOAT64),$1),,32)
crux_sets = generic $(if $(filter $(CRUX_PORTABLE),$1),,$(if $(crux_x86),avx2_ avx512_))
crux_is_exact = $(filter $(CRUX_EXACT),$1)
crux_symbol = $(subst /,_,$(subst -,_,$(subst .,_,$1)))_kernels

# The objects of a list of folders.
crux_objects_of = $(foreach folder,$1,$(folder)/codelet.$(crux_o) \
    $(foreach set,$(call crux_sets,$(folder)),$(patsubst %,$(folder)/cpu-$(set)%.$(crux_o),$(call crux_bits,$(folder)))) \
    $(if $(wildcard $(crux_source)/$(folder)/device.cl),$(folder)/device.embed.$(crux_o)))

crux_embedded = $(patsubst %.$(crux_o),%.c,$(filter %.embed.$(crux_o),$(crux_all_objects)))
crux_dependencies = $(addsuffix .d,$(crux_all_objects) $(crux_embedded))
crux_products = $(crux_all_objects) $(crux_embedded) $(crux_dependencies) .crux-settings

# The two -fno- options change no result: they only let loops with a square root or a choice in them vectorise.
crux_cpu_flags = -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=$(if $(call crux_is_exact,$*),off,fast)
crux_flags_of = $(crux_cpu_flags) $(if $(filter $1,$(CRUX_UNOPTIMIZED)),-Og)
crux_avx2_flags = -mavx2 -mfma
crux_avx512_flags = $(crux_avx2_flags) -mavx512f -mavx512dq -mavx512vl -mprefer-vector-width=512

crux_make_object = $(AM_V_CC)mkdir -p $(@D) && $(crux_compile) -MD -MP -MT $@ -MF $@.d -c -o $@ $<
crux_embed = $(crux_embedder) $(call crux_symbol,$*) $< $(crux_includes) --bits '$(strip $(call crux_bits,$(*D)))' \
    $(if $(call crux_is_exact,$(*D)),--exact)

%/codelet.$(crux_o): %/codelet.c .crux-settings
	$(crux_make_object) -DCRUX_KERNELS=$(call crux_symbol,$*/device) $(if $(call crux_is_exact,$*),-ffp-contract=off) \
	    $(if $(filter $(CRUX_PORTABLE),$*),-DCRUX_ONLY_PORTABLE) $(if $(filter $(CRUX_FLOAT64),$*),-DCRUX_ONLY_FLOAT64) \
	    $(if $(filter $(CRUX_FLOAT32),$*),-DCRUX_ONLY_FLOAT32)

%/cpu-generic64.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,generic) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=generic64
%/cpu-generic32.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,generic) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=generic32
%/cpu-avx2_64.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,avx2) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=avx2_64 $(crux_avx2_flags)
%/cpu-avx2_32.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,avx2) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=avx2_32 $(crux_avx2_flags)
%/cpu-avx512_64.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,avx512) -DCRUX_REAL_BITS=64 -DCRUX_CPU_SUFFIX=avx512_64 $(crux_avx512_flags)
%/cpu-avx512_32.$(crux_o): %/cpu.c .crux-settings
	$(crux_make_object) $(call crux_flags_of,avx512) -DCRUX_REAL_BITS=32 -DCRUX_CPU_SUFFIX=avx512_32 $(crux_avx512_flags)

%.embed.c: %.cl $(crux_embedder) .crux-settings
	$(AM_V_GEN)mkdir -p $(@D) && $(crux_embed) --depend $@ $(if $(crux_nvcc),-- $(crux_nvcc)) >$@.tmp && mv $@.tmp $@
%.embed.$(crux_o): %.embed.c
	$(crux_make_object)
# Named here, they are not intermediate files, which make would delete.
$(crux_embedded):

# It is rewritten only when a setting changes.
crux_settings = nvcc: $(crux_nvcc); portable: $(CRUX_PORTABLE); float64: $(CRUX_FLOAT64); float32: $(CRUX_FLOAT32); exact: $(CRUX_EXACT); \
    unoptimized: $(CRUX_UNOPTIMIZED)
.crux-settings: crux-always
	@echo '$(crux_settings)' | cmp -s - $@ || echo '$(crux_settings)' >$@
crux-always:

-include $(crux_dependencies)
