/* SPDX-License-Identifier: BSD-3-Clause */
/* All of Crux's interface but <crux/mpi.h>, which needs MPI's header, and <crux/launch.h>, which is for codelets. */
#ifndef CRUX_CRUX_H
#define CRUX_CRUX_H

#include <crux/array.h>
#include <crux/blas.h>
#include <crux/buffer.h>
#include <crux/cg.h>
#include <crux/cg_codelets.h>
#include <crux/codelet.h>
#include <crux/collective.h>
#include <crux/context.h>
#include <crux/diagnostics.h>
#include <crux/fft.h>
#include <crux/gp.h>
#include <crux/gp_codelets.h>
#include <crux/gp_local_codelets.h>
#include <crux/gp_posterior.h>
#include <crux/gp_program.h>
#include <crux/gp_sparse_codelets.h>
#include <crux/grid.h>
#include <crux/infer.h>
#include <crux/infer_codelets.h>
#include <crux/joint.h>
#include <crux/lens.h>
#include <crux/lens_codelets.h>
#include <crux/linalg.h>
#include <crux/patch.h>
#include <crux/prior.h>
#include <crux/profile.h>
#include <crux/random.h>
#include <crux/sequence.h>
#include <crux/shard.h>
#include <crux/spike.h>
#include <crux/spike_codelets.h>
#include <crux/spike_model.h>
#include <crux/status.h>
#include <crux/tensor.h>
#include <crux/tensor_attention_codelets.h>
#include <crux/tensor_copy_codelets.h>
#include <crux/tensor_custom.h>
#include <crux/tensor_map_codelets.h>
#include <crux/tensor_ops.h>
#include <crux/tensor_point_codelets.h>
#include <crux/tensor_product_codelets.h>
#include <crux/tensor_window_codelets.h>
#include <crux/vector.h>

#endif
