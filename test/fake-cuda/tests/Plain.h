#pragma once

#include <type_traits>

/// The runtime declares NVIDIA's enumerations as int.
template <class T, bool = std::is_enum_v<T>>
struct Plain {
  using Type = T;
};
template <class T>
struct Plain<T, true> {
  static_assert(sizeof(T) == sizeof(int));
  using Type = int;
};
template <class T>
struct Plain<T *, false> {
  using Type = typename Plain<T>::Type *;
};
template <class R, class... Parameters>
struct Plain<R(Parameters...), false> {
  using Type = typename Plain<R>::Type(typename Plain<Parameters>::Type...);
};
