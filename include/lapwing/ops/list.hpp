#pragma once
// Every operator. A graph can hold these, the exporter prints them, and the tests and the manual walk them.

#include "lapwing/ops/arg_max.hpp"
#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/audio/framing.hpp"
#include "lapwing/ops/audio/loudness.hpp"
#include "lapwing/ops/audio/real_fft.hpp"
#include "lapwing/ops/audio/spectrum.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/block_product.hpp"
#include "lapwing/ops/bounded.hpp"
#include "lapwing/ops/cache.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/concatenate.hpp"
#include "lapwing/ops/convert.hpp"
#include "lapwing/ops/convolution.hpp"
#include "lapwing/ops/copy.hpp"
#include "lapwing/ops/cumulative_log_sum_exp.hpp"
#include "lapwing/ops/deconvolution.hpp"
#include "lapwing/ops/determinant.hpp"
#include "lapwing/ops/exact_arithmetic.hpp"
#include "lapwing/ops/extend.hpp"
#include "lapwing/ops/find_keys.hpp"
#include "lapwing/ops/fourier.hpp"
#include "lapwing/ops/gather.hpp"
#include "lapwing/ops/gru.hpp"
#include "lapwing/ops/heatmap_peaks.hpp"
#include "lapwing/ops/int16.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/levels.hpp"
#include "lapwing/ops/lstm.hpp"
#include "lapwing/ops/matmul.hpp"
#include "lapwing/ops/max_pool_regions.hpp"
#include "lapwing/ops/mean.hpp"
#include "lapwing/ops/noise.hpp"
#include "lapwing/ops/pad.hpp"
#include "lapwing/ops/pool2d.hpp"
#include "lapwing/ops/real_sums.hpp"
#include "lapwing/ops/reduce.hpp"
#include "lapwing/ops/rescale.hpp"
#include "lapwing/ops/reshape.hpp"
#include "lapwing/ops/resize.hpp"
#include "lapwing/ops/rotary.hpp"
#include "lapwing/ops/round_blocks.hpp"
#include "lapwing/ops/sample.hpp"
#include "lapwing/ops/sampled_softmax.hpp"
#include "lapwing/ops/scatter.hpp"
#include "lapwing/ops/select.hpp"
#include "lapwing/ops/softmax.hpp"
#include "lapwing/ops/strided.hpp"
#include "lapwing/ops/suppression.hpp"
#include "lapwing/ops/tabulate.hpp"
#include "lapwing/ops/time_filter.hpp"
#include "lapwing/ops/top_places.hpp"
#include "lapwing/ops/triangle.hpp"
#include "lapwing/ops/unary.hpp"
#include "lapwing/ops/update_slice.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail {

// clang-format off
using AllOperators = TypeList<
    ops::AppendToCache,
    ops::ArgMax,
    ops::Assign,
    ops::Attention,
    ops::Binary,
    ops::BlockGather,
    ops::BlockProduct,
    ops::Bounded,
    ops::Broadcast,
    ops::Cast,
    ops::Concatenate,
    ops::Convert,
    ops::Convolution,
    ops::Copy,
    ops::Cumulate,
    ops::CumulativeLogSumExp,
    ops::Deconvolution,
    ops::Determinant,
    ops::Energy,
    ops::ExactFold,
    ops::Extend,
    ops::FillRange,
    ops::FilterBank,
    ops::FindKeys,
    ops::Fourier,
    ops::Framer,
    ops::FullyConnected,
    ops::Gather,
    ops::Gru,
    ops::HeatmapPeaks,
    ops::Int16Function,
    ops::Int16Pool,
    ops::InterpolatedTable,
    ops::LayerNorm,
    ops::LevelsOfRange,
    ops::Locate,
    ops::Lstm,
    ops::MatMul,
    ops::MaxPoolRegions,
    ops::Mean,
    ops::Noise,
    ops::NormalizeGain,
    ops::NormalizeLevels,
    ops::OverlapAdd,
    ops::Pad,
    ops::Pool2d,
    ops::PoolRegions,
    ops::QuantizeOverRange,
    ops::RealFft,
    ops::RealSums,
    ops::Reduce,
    ops::Reinterpret,
    ops::RequantizeSums,
    ops::Rescale,
    ops::Reshape,
    ops::Resize,
    ops::Rotary,
    ops::RoundBlocks,
    ops::Sample,
    ops::SampledSoftmax,
    ops::ScaledLog,
    ops::Scatter,
    ops::Select,
    ops::ShiftedRoot,
    ops::Softmax,
    ops::SoftmaxOfLevels,
    ops::StridedSlice,
    ops::SubtractNoise,
    ops::SuppressOverlaps,
    ops::Tabulate,
    ops::Taper,
    ops::TimeFilter,
    ops::TopPlaces,
    ops::Transpose,
    ops::Triangle,
    ops::Unary,
    ops::UpdateSlice,
    ops::WindowFold>;
// clang-format on

}  // namespace lapwing::detail
