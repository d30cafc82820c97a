#pragma once
// What a product kernel says of itself, and the lists that backends keep them in.
//
// A kernel is a struct with a `ProductKernel` named `kernel`, and a static `run` for each job that it takes. Its line
// in a list is all that it needs to be chosen, compiled, tested and timed. If it has a static `enter()`, that is called
// before `run`, on the same thread, to set up any state of the processor.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lapwing/kernels/filter.hpp"

namespace lapwing::detail {
inline namespace LAPWING_ISA {

constexpr bool takes_any_shape(const FilterShape& /*shape*/) { return true; }

/// For a kernel that has no rival.
constexpr double same_cost(const FilterLayout& /*layout*/, Extent2d /*output*/, Range /*columns*/) { return 0; }

}  // namespace LAPWING_ISA

struct ProductKernel {
  char name[36] = {};  ///< Such as `f32_6x64_avx512`; `named` writes it.
  ProductTypes types = {};
  bool depthwise = false;
  Index rows = 1;  ///< Of its tile: the outputs that it computes together.
  Index columns = 1;
  PackFormat format = {};
  /// Any condition beyond the members above.
  bool (*takes)(const FilterShape& shape) = takes_any_shape;
  /// The estimated time for some columns of an output, in issue slots of a vector multiply-add.
  double (*cost)(const FilterLayout& layout, Extent2d output, Range columns) = same_cost;
};

/// Some places in a list of kernels.
struct KernelPlaces {
  std::uint64_t words[4] = {};

  static constexpr KernelPlaces all() {
    return {{~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0}, ~std::uint64_t{0}}};
  }

  constexpr bool has(std::size_t place) const { return (words[place / 64] >> place % 64 & 1) != 0; }
  constexpr void add(std::size_t place) { words[place / 64] |= std::uint64_t{1} << place % 64; }
  constexpr void add(const KernelChoice& choice) {
    add(choice.main);
    add(choice.last);
    for (const std::uint8_t place : choice.leftover) add(place);
  }
};

inline namespace LAPWING_ISA {

/// Names a kernel by its types, its `variant` if it has one, its tile and its instruction set.
constexpr ProductKernel named(ProductKernel kernel, const char* variant, const char* isa) {
  Index length = 0;
  const auto add_text = [&](const char* text) {
    while (*text != 0) kernel.name[length++] = *text++;
  };
  const auto add_type = [&](ElementType type) {
    const char* full = name_of(type);
    for (Index at = 0; full[at] != 0; ++at) {
      const bool is_initial = at == 0 || (at == 1 && full[0] == 'b');
      if (is_initial || (full[at] >= '0' && full[at] <= '9')) kernel.name[length++] = full[at];
    }
    add_text("_");
  };
  const auto add_number = [&](Index number) {
    for (Index unit = 100; unit > 0; unit /= 10) {
      if (number >= unit) kernel.name[length++] = static_cast<char>('0' + number / unit % 10);
    }
  };
  add_type(kernel.types.input);
  if (kernel.types.weights != kernel.types.input) add_type(kernel.types.weights);
  add_text(variant);
  if (*variant != 0) add_text("_");
  add_number(kernel.rows);
  add_text("x");
  add_number(kernel.columns);
  add_text("_");
  add_text(isa);
  kernel.name[length] = 0;
  return kernel;
}

template <class K>
concept ListedKernel = std::same_as<decltype(K::kernel), const ProductKernel>;

/// For a kernel's `run`: a job's elements are among the kernel's types.
template <class T, ProductTypes Types>
concept MultipliedAs = Multiplicand<T> && product_types<T>
== Types;

template <ListedKernel... Kernels>
struct KernelList {
  static constexpr std::size_t size = sizeof...(Kernels);
  static_assert(size < 256, "a byte holds a place");

  template <class... More>
  KernelList<Kernels..., More...> operator+(KernelList<More...> more) const;
};

template <class... Lists>
using JoinedKernels = decltype((KernelList<>{} + ... + Lists{}));

template <bool Condition, class... Kernels>
using KernelsIf = std::conditional_t<Condition, KernelList<Kernels...>, KernelList<>>;

template <class Entry, std::size_t Size>
struct ListTable {
  Entry entries[Size];
};

/// `make(kernel's type, place)` for each kernel of a list. Both arguments are types, and so are constants.
template <class Entry, class... Kernels, class Make>
constexpr ListTable<Entry, sizeof...(Kernels)> table_for_list(KernelList<Kernels...> /*list*/, const Make& make) {
  return [&]<std::size_t... Places>(std::index_sequence<Places...>) {
    return ListTable<Entry, sizeof...(Kernels)>{
        {make(std::type_identity<Kernels>{}, std::integral_constant<std::size_t, Places>{})...}};
  }
  (std::index_sequence_for<Kernels...>{});
}

template <class... Kernels>
constexpr ListTable<ProductKernel, sizeof...(Kernels)> descriptors_in(KernelList<Kernels...> /*list*/) {
  return {{Kernels::kernel...}};
}

template <class List>
inline constexpr ListTable<ProductKernel, List::size> descriptors = descriptors_in(List{});

/// The same target with these kernels. Planning for it compiles none of them.
template <class List>
constexpr Target with_products(Target target) {
  target.product_count = List::size;
  target.products = descriptors<List>.entries;
  return target;
}

/// In place of `run`, a kernel that passes parts of its job on to others has `run_among`, and is told which there are.
template <class K, class Job, class Compiled>
concept RunsWithOthers = requires(const Job& job) {
  K::template run_among<Compiled>(job);
};

template <class K, class Job>
concept RunsAlone = requires(const Job& job) {
  K::run(job);
};

/// The code of those kernels of a list that are `Wanted`.
template <class Listed, KernelPlaces Wanted = KernelPlaces::all()>
class CompiledKernels {
  template <class Job, class... Kernels>
  static constexpr int count_in(KernelList<Kernels...> /*list*/) {
    return (0 + ... + (RunsAlone<Kernels, Job> || RunsWithOthers<Kernels, Job, CompiledKernels>));
  }

 public:
  using List = Listed;
  static constexpr KernelPlaces wanted = Wanted;

  template <class Job>
  static constexpr bool takes = count_in<Job>(List{}) > 0;

  /// Requires a filter that was packed for a target with this list.
  template <class Job>
  static void run(const Job& job) {
    if constexpr (count_in<Job>(List{}) == 1) {
      run_the_only_one(job, List{}, std::make_index_sequence<List::size>{});
    } else {
      static constexpr auto runners = table_for_list<Runner<Job>>(
          List{}, []<class K>(std::type_identity<K>, auto place) { return runner<K, Wanted.has(place.value), Job>(); });
      runners.entries[job.filter.layout->kernels.main](job);
    }
  }

 private:
  template <class Job>
  using Runner = void (*)(const Job&);

  template <class K, bool IsWanted, class Job>
  static constexpr Runner<Job> runner() {
    if constexpr (!IsWanted || !(RunsAlone<K, Job> || RunsWithOthers<K, Job, CompiledKernels>)) {
      return nullptr;
    } else if constexpr (RunsAlone<K, Job> || requires { K::enter(); }) {
      return run_one<K, IsWanted, Job>;
    } else {
      return K::template run_among<CompiledKernels>;
    }
  }

  template <class K, bool IsWanted, class Job>
  [[gnu::always_inline]] static void run_one([[maybe_unused]] const Job& job) {
    if constexpr (IsWanted && (RunsAlone<K, Job> || RunsWithOthers<K, Job, CompiledKernels>)) {
      if constexpr (requires { K::enter(); }) K::enter();
      if constexpr (RunsAlone<K, Job>) {
        K::run(job);
      } else {
        K::template run_among<CompiledKernels>(job);
      }
    }
  }

  /// A board needs no table.
  template <class Job, class... Kernels, std::size_t... Places>
  [[gnu::always_inline]] static void run_the_only_one(const Job& job, KernelList<Kernels...> /*list*/,
                                                      std::index_sequence<Places...> /*places*/) {
    (run_one<Kernels, Wanted.has(Places), Job>(job), ...);
  }
};

}  // namespace LAPWING_ISA
}  // namespace lapwing::detail
