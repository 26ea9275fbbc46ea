// Owning containers. The runtime links no C++ library and throws nothing.

#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <new>
#include <type_traits>
#include <utility>

namespace tinyc::runtime {

/// An object on the heap, or null if memory ran out.
template <typename Object, typename... Arguments>
Object *create(Arguments &&...arguments) {
  void *memory = aligned_alloc(alignof(Object), sizeof(Object));
  return memory ? new (memory) Object(std::forward<Arguments>(arguments)...) : nullptr;
}

template <typename Object>
void destroy(Object *object) {
  object->~Object();
  free(object);
}

/// A growable array of plain values.
template <typename Element>
class Buffer {
  static_assert(std::is_trivially_copyable_v<Element>);

public:
  Buffer() = default;
  Buffer(const Buffer &) = delete;
  Buffer &operator=(const Buffer &) = delete;
  ~Buffer() { free(static_cast<void *>(elements)); }

  /// New elements are zero. Returns false, and changes nothing, if memory ran out.
  [[nodiscard]] bool resize(int64_t wanted) {
    if (wanted > capacity) {
      const int64_t room = wanted > 2 * capacity ? wanted : 2 * capacity;
      if (room > PTRDIFF_MAX / int64_t{sizeof(Element)})
        return false;
      void *grown = realloc(static_cast<void *>(elements), room * sizeof(Element));
      if (!grown)
        return false;
      elements = static_cast<Element *>(grown);
      capacity = room;
    }
    if (wanted > count)
      memset(static_cast<void *>(elements + count), 0, (wanted - count) * sizeof(Element));
    count = wanted;
    return true;
  }

  [[nodiscard]] bool push(const Element &element) {
    if (!resize(count + 1))
      return false;
    elements[count - 1] = element;
    return true;
  }

  void swap(Buffer &other) noexcept {
    std::swap(elements, other.elements);
    std::swap(count, other.count);
    std::swap(capacity, other.capacity);
  }
  void truncate(int64_t kept) { count = kept; }
  void fill(const Element &value) {
    for (Element &element : *this)
      element = value;
  }

  /// `Less` captures nothing. Each use of `std::sort` would add kilobytes to every library.
  template <typename Less>
  void sort(Less) {
    if (count > 1)
      qsort(
          static_cast<void *>(elements), count, sizeof(Element), [](const void *x, const void *y) {
            const auto &a = *static_cast<const Element *>(x), &b = *static_cast<const Element *>(y);
            return Less()(a, b) ? -1 : Less()(b, a) ? 1 : 0;
          });
  }

  int64_t size() const { return count; }
  Element *data() const { return elements; }
  Element *begin() const { return elements; }
  Element *end() const { return elements + count; }
  Element &operator[](int64_t index) const { return elements[index]; }

private:
  Element *elements = nullptr;
  int64_t count = 0, capacity = 0;
};

} // namespace tinyc::runtime
