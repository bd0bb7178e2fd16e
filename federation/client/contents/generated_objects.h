#pragma once

#include "federation/api/schema/object.h"

namespace kubefed::client {

// OpenShift puts this ConfigMap in every namespace.
inline constexpr std::string_view kOpenShiftConfigMap = "openshift-service-ca.crt";

// Whether Kubernetes, a service mesh or OpenShift makes such an object for every namespace. It needs only the
// object's metadata. Names like "builder" count only in a namespace that has OpenShift's ConfigMap.
[[nodiscard]] bool IsGeneratedForEveryNamespace(const api::Key& key, const api::Json& object,
                                                bool on_openshift);

}  // namespace kubefed::client
