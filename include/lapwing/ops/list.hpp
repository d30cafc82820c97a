#pragma once
// Every operator. A graph can hold these, the exporter prints them, and the tests and the manual walk them.

#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/binary.hpp"
#include "lapwing/ops/bounded.hpp"
#include "lapwing/ops/cast.hpp"
#include "lapwing/ops/cumulative_log_sum_exp.hpp"
#include "lapwing/ops/determinant.hpp"
#include "lapwing/ops/exact_arithmetic.hpp"
#include "lapwing/ops/find_keys.hpp"
#include "lapwing/ops/fourier.hpp"
#include "lapwing/ops/gather.hpp"
#include "lapwing/ops/heatmap_peaks.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/levels.hpp"
#include "lapwing/ops/matmul.hpp"
#include "lapwing/ops/max_pool_regions.hpp"
#include "lapwing/ops/noise.hpp"
#include "lapwing/ops/real_sums.hpp"
#include "lapwing/ops/reduce.hpp"
#include "lapwing/ops/sample.hpp"
#include "lapwing/ops/sampled_softmax.hpp"
#include "lapwing/ops/scatter.hpp"
#include "lapwing/ops/select.hpp"
#include "lapwing/ops/suppression.hpp"
#include "lapwing/ops/tabulate.hpp"
#include "lapwing/ops/top_places.hpp"
#include "lapwing/ops/unary.hpp"
#include "lapwing/ops/update_slice.hpp"
#include "lapwing/ops/window_fold.hpp"

namespace lapwing::detail {

using AllOperators = TypeList<  //
    ops::Attention,             //
    ops::Binary,                //
    ops::Bounded,               //
    ops::Cast,                  //
    ops::Cumulate,              //
    ops::CumulativeLogSumExp,   //
    ops::Determinant,           //
    ops::ExactFold,             //
    ops::FindKeys,              //
    ops::Fourier,               //
    ops::Gather,                //
    ops::HeatmapPeaks,          //
    ops::LayerNorm,             //
    ops::LevelsOfRange,         //
    ops::Locate,                //
    ops::MatMul,                //
    ops::MaxPoolRegions,        //
    ops::Noise,                 //
    ops::NormalizeLevels,       //
    ops::PoolRegions,           //
    ops::QuantizeOverRange,     //
    ops::RealSums,              //
    ops::Reduce,                //
    ops::RequantizeSums,        //
    ops::Sample,                //
    ops::SampledSoftmax,        //
    ops::Scatter,               //
    ops::Select,                //
    ops::SoftmaxOfLevels,       //
    ops::SuppressOverlaps,      //
    ops::Tabulate,              //
    ops::TopPlaces,             //
    ops::Unary,                 //
    ops::UpdateSlice,           //
    ops::WindowFold>;

}  // namespace lapwing::detail
