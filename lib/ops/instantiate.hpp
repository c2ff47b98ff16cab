#pragma once

/// Defines the moves and the destructor of a plan that hides its state behind a pointer, and instantiates
/// it for float and double.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLKIT_INSTANTIATE_PLAN(Name)                      \
  template <class T>                                      \
  Name<T>::Name(Name&&) noexcept = default;               \
  template <class T>                                      \
  Name<T>& Name<T>::operator=(Name&&) noexcept = default; \
  template <class T>                                      \
  Name<T>::~Name() = default;                             \
  template class Name<float>;                             \
  template class Name<double>
// NOLINTEND(bugprone-macro-parentheses)
