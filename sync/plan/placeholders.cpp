#include "sync/plan/placeholders.h"

#include "federation/api/json/status.h"
#include "federation/base/crypto.h"
#include "sync/desired/render.h"
#include "sync/policy/policy.h"

namespace kubefed::sync {
namespace {

bool IsJsonObject(std::string_view text) {
  try {
    return text.contains('{') && api::ParseJson(text).is_object();
  } catch (const api::StatusError&) {
    return false;
  }
}

// It keeps what kube-apiserver checks: the size, and whether a registry's credentials are JSON.
std::string StandInFor(std::string_view encoded) {
  const std::string value = base::DecodeBase64(encoded).value_or("");
  return base::EncodeBase64(IsJsonObject(value) ? "{" + std::string(value.size() - 2, ' ') + "}"
                                                : std::string(value.size(), 'x'));
}

}  // namespace

Placeholders::Placeholders(api::Json& secret, const api::Json& held) {
  const api::Json real = secret;
  for (const auto& [key, value] : api::StringMapAt(real, {"data"})) {
    if (value == api::StringAt(held, {"data", key})) continue;
    api::Ensure(secret, {"data", key}) = data_.emplace_back(Swap{key, value, StandInFor(value)}).placeholder;
  }
  // Deployment tools record the whole manifest in an annotation.
  for (const auto& [key, text] : api::StringMapAt(real, {"metadata", "annotations"})) {
    if (IsFederationKey(key) || text == api::StringAt(held, {"metadata", "annotations", key})) continue;
    api::Ensure(secret, {"metadata", "annotations", key}) =
        annotations_.emplace_back(Swap{key, text, Redact(text, real)}).placeholder;
  }
}

void Placeholders::Restore(api::Json& answer) const {
  const auto restore = [](api::Json* value, const Swap& swap) {
    if (value && api::StringAt(*value, {}) == swap.placeholder) *value = swap.real;
  };
  for (const Swap& swap : data_) restore(api::Find(answer, {"data", swap.key}), swap);
  for (const Swap& swap : annotations_)
    restore(api::Find(answer, {"metadata", "annotations", swap.key}), swap);
}

}  // namespace kubefed::sync
