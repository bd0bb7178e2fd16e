// Compiles fmt's non-inline functions once. Its header-only mode, like std::format, would compile them again
// in every file, which costs about five seconds each.
#include <locale>

#include <fmt/format-inl.h>

// fmt/format.h declares these templates, and leaves it to one file to instantiate them.
namespace fmt::detail {
template locale_ref::locale_ref(const std::locale&);
template std::locale locale_ref::get<std::locale>() const;
template thousands_sep_result<char> thousands_sep_impl<char>(locale_ref);
template char decimal_point_impl<char>(locale_ref);
template dragonbox::decimal_fp<float> dragonbox::to_decimal<float>(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal<double>(double) noexcept;
}  // namespace fmt::detail
