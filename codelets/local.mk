# SPDX-License-Identifier: BSD-3-Clause
# A codelet is a folder FAMILY/STEP and a word in this list. The registry, the objects and the tarball follow from it.
codelets = \
    blas/gemm blas/syrk blas/trsm blas/trmm blas/potrf blas/trtri blas/lauum blas/log_diagonal \
    fft/forward fft/backward fft/product \
    infer/constrain infer/add_prior infer/ascend infer/svi_draw infer/svi_gradient infer/svi_step \
    infer/leapfrog infer/accept infer/chain_sums infer/bend \
    vector/fill vector/random vector/axpy vector/dots vector/copy \
    gp/features gp/kernel gp/variance gp/gradient
codelets += lens/deflect lens/light lens/observe lens/likelihood

# Patterns of those whose cpu.c only calls a library, and so needs no vector paths, and of those that have no float32.
portable_codelets = blas/% fft/forward fft/backward
float64_codelets = infer/%

libcore_la_SOURCES += codelets/registry.c codelets/wide.h codelets/blas/args.h codelets/blas/cpu.h \
    codelets/vector/strides.h codelets/gp/block.h codelets/gp/formula.h codelets/gp/program.c codelets/gp/program.h \
    codelets/gp/table.h
libcore_la_SOURCES += codelets/fft/transform.h
libcore_la_SOURCES += codelets/infer/ascent.h codelets/infer/host.h codelets/infer/prior.h \
    codelets/infer/prior_example.h codelets/infer/sum.h codelets/infer/team.h

# Conjugate gradients, and what they need of a kernel.
codelets += cg/thin cg/diagonal cg/vectors cg/scalars gp/product gp/trace gp/pivot
float64_codelets += cg/scalars
libcore_la_SOURCES += codelets/cg/thin.h

# Interpolation on grids, and variances from the nearest rows.
codelets += grid/locate grid/sort grid/interpolate grid/spread grid/lags grid/spectrum grid/convolve grid/correlate \
    gp/nearest gp/local
include codelets/grid/local.mk

# The sparse Gaussian process.
codelets += gp/farthest gp/farther gp/weigh gp/slopes gp/variance_gradient
float64_codelets += gp/farthest gp/farther
exact_codelets = gp/farthest
libcore_la_SOURCES += codelets/gp/sparse_rows.h

# The density of a Gaussian process's parameters.
codelets += gp/likelihood
float64_codelets += gp/likelihood

include codelets/lens/local.mk
# Draws for simulations.
codelets += infer/prior_draw lens/noise
float64_codelets += lens/noise

include codelets/spike/local.mk
include codelets/tensor/local.mk

include codelets/rules.mk
