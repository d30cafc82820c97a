#pragma once
// Every operator. A graph can hold these, the exporter prints them, and the tests and the manual walk them.

#include "lapwing/ops/attention.hpp"
#include "lapwing/ops/cumulative_log_sum_exp.hpp"
#include "lapwing/ops/determinant.hpp"
#include "lapwing/ops/find_keys.hpp"
#include "lapwing/ops/heatmap_peaks.hpp"
#include "lapwing/ops/layer_norm.hpp"
#include "lapwing/ops/matmul.hpp"
#include "lapwing/ops/max_pool_regions.hpp"
#include "lapwing/ops/sampled_softmax.hpp"
#include "lapwing/ops/update_slice.hpp"

namespace lapwing::detail {

using AllOperators = TypeList<  //
    ops::Attention,             //
    ops::CumulativeLogSumExp,   //
    ops::Determinant,           //
    ops::FindKeys,              //
    ops::HeatmapPeaks,          //
    ops::LayerNorm,             //
    ops::MatMul,                //
    ops::MaxPoolRegions,        //
    ops::SampledSoftmax,        //
    ops::UpdateSlice>;

}  // namespace lapwing::detail
