#include "sync/desired/renderer.h"

#include <boost/algorithm/string/join.hpp>

#include "federation/api/patch/apply.h"
#include "federation/base/crypto.h"
#include "sync/desired/render.h"

namespace kubefed::sync {
namespace {

constexpr size_t kRecentBytes = size_t{4} << 20U;

// JSON that ends inside the metadata, so that preconditions can follow without another pass over it.
std::string OpenBody(api::Json config) {
  std::string metadata = api::Serialize(api::Ensure(config, {"metadata"}));
  api::Erase(config, {"metadata"});
  std::string body = api::Serialize(config);
  body.pop_back();
  metadata.pop_back();
  return body.append(R"(,"metadata":)").append(metadata);
}

}  // namespace

uint64_t Renderer::DigestOf(const Assignment& assignment, const api::Cluster& cluster) {
  return Prepare(assignment, cluster, Need::kDigest).digest;
}

size_t Renderer::FieldsOf(const Assignment& assignment, const api::Cluster& cluster) {
  return *Prepare(assignment, cluster, Need::kFields).fields;
}

api::Json Renderer::ConfigOf(const Assignment& assignment, const api::Cluster& cluster) {
  return api::ParseJson(*Prepare(assignment, cluster, Need::kBody).body.lock() + "}}");
}

std::string Renderer::BodyOf(const Assignment& assignment, const api::Cluster& cluster, std::string_view uid,
                             std::string_view version) {
  std::string tail = R"(,"resourceVersion":)" + api::Serialize(api::Json(version));
  if (!uid.empty()) tail += R"(,"uid":)" + api::Serialize(api::Json(uid));
  return *Prepare(assignment, cluster, Need::kBody).body.lock() + (tail + "}}");
}

api::KindPtr Renderer::KindOf(const Assignment& assignment) const {
  const api::Object& object = *assignment.spec->object;
  for (const api::KindPtr& kind : assumed_) {
    if (kind->Resource() == object.key.resource && kind->ApiVersion() == object.api_version) return kind;
  }
  return registry_.FindKind(object.api_version, object.key.resource);
}

RenderedVariant& Renderer::Prepare(const Assignment& assignment, const api::Cluster& cluster, Need need) {
  std::vector<std::string> patches = PatchesFor(assignment.spec->overrides, cluster);
  if (!assignment.patch.empty()) patches.push_back(assignment.patch);
  const std::string name = patches.empty() ? "" : base::Sha256(boost::join(patches, "\n"));
  const auto known = assignment.spec->variants.find(name);
  if (known != assignment.spec->variants.end()) {
    RenderedVariant& variant = known->second;
    if (need == Need::kDigest ||
        (need == Need::kFields ? variant.fields.has_value() : !variant.body.expired()))
      return variant;
  }
  const api::KindPtr kind = KindOf(assignment);
  Rendered rendered =
      Render(federation_, *assignment.spec->object, assignment.spec->revision, kind.get(), patches);
  RenderedVariant& variant = assignment.spec->variants[name];
  variant.digest = rendered.digest;
  if (need == Need::kFields) {
    variant.fields = kind ? HashFields(api::AppliedFields(*kind, rendered.config).ToFieldsV1()) : 0;
  } else {
    // Whoever asks for a new digest is about to send it.
    variant.body = Keep(OpenBody(std::move(rendered.config)));
  }
  return variant;
}

std::shared_ptr<const std::string> Renderer::Keep(std::string body) {
  while (recent_bytes_ > kRecentBytes) {
    recent_bytes_ -= recent_.front()->size();
    recent_.pop_front();
  }
  recent_bytes_ += body.size();
  return recent_.emplace_back(std::make_shared<const std::string>(std::move(body)));
}

}  // namespace kubefed::sync
