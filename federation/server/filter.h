#pragma once

#include <string>

#include "federation/api/schema/kind.h"
#include "federation/server/http/route.h"
#include "selectors/selector.h"

namespace kubefed::server {

// Which objects a list, a watch or a deletecollection is about.
class Filter {
 public:
  // Throws BadRequest for a bad selector, or a field that the kind cannot be selected by.
  Filter(const Route& route, const api::Kind& kind, const auth::User& user);

  [[nodiscard]] bool Matches(const api::Object& object) const;
  // The key that none of them comes before.
  [[nodiscard]] const api::Key& First() const { return first_; }
  // Whether at most one name can match. First has that name.
  [[nodiscard]] bool Named() const { return !first_.name.empty(); }

 private:
  api::Key first_;
  std::string api_version_;
  bool sees_credentials_;
  selectors::Selector labels_;
  selectors::Selector fields_;
};

}  // namespace kubefed::server
