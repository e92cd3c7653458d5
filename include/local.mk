# SPDX-License-Identifier: BSD-3-Clause
pkginclude_HEADERS = %D%/crux/array.h %D%/crux/blas.h %D%/crux/codelet.h %D%/crux/collective.h %D%/crux/context.h \
    %D%/crux/crux.h %D%/crux/gp.h %D%/crux/gp_codelets.h %D%/crux/gp_program.h %D%/crux/lens.h %D%/crux/launch.h %D%/crux/linalg.h \
    %D%/crux/mpi.h %D%/crux/random.h %D%/crux/sequence.h %D%/crux/status.h %D%/crux/vector.h

deviceincludedir = $(pkgincludedir)/device
deviceinclude_HEADERS = %D%/crux/device/dialect.h %D%/crux/device/gp_kind.h %D%/crux/device/maths.h \
    %D%/crux/device/philox.h
pkginclude_HEADERS += %D%/crux/diagnostics.h %D%/crux/joint.h %D%/crux/profile.h
pkginclude_HEADERS += %D%/crux/infer.h %D%/crux/infer_codelets.h %D%/crux/prior.h
deviceinclude_HEADERS += %D%/crux/device/infer_layout.h
pkginclude_HEADERS += %D%/crux/lens_codelets.h
pkginclude_HEADERS += %D%/crux/fft.h
pkginclude_HEADERS += %D%/crux/buffer.h %D%/crux/spike.h %D%/crux/spike_codelets.h %D%/crux/spike_model.h
deviceinclude_HEADERS += %D%/crux/device/spike_layout.h
pkginclude_HEADERS += %D%/crux/spike_construction.h

# Gaussian processes at scale, and their posterior.
pkginclude_HEADERS += %D%/crux/cg.h %D%/crux/cg_codelets.h %D%/crux/grid.h %D%/crux/gp_local_codelets.h \
    %D%/crux/gp_posterior.h %D%/crux/gp_sparse_codelets.h
deviceinclude_HEADERS += %D%/crux/device/cg_layout.h %D%/crux/device/gp_pick.h %D%/crux/device/gp_pivot.h

# Sharded tensors.
pkginclude_HEADERS += %D%/crux/patch.h %D%/crux/shard.h %D%/crux/tensor.h %D%/crux/tensor_attention_codelets.h \
    %D%/crux/tensor_copy_codelets.h %D%/crux/tensor_custom.h %D%/crux/tensor_map_codelets.h %D%/crux/tensor_ops.h \
    %D%/crux/tensor_point_codelets.h %D%/crux/tensor_product_codelets.h %D%/crux/tensor_window_codelets.h
