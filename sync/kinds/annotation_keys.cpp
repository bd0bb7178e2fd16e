#include "sync/kinds/annotation_keys.h"

namespace kubefed::sync {

bool IsFederationKey(std::string_view key) {
  return key.starts_with("federation.kubernetes.io/") || key.starts_with("federation.alpha.kubernetes.io/");
}

}  // namespace kubefed::sync
