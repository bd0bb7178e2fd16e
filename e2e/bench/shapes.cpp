#include "e2e/bench/shapes.h"

#include <fmt/core.h>

#include "federation/api/json/yaml.h"
#include "federation/base/crypto.h"
#include "federation/client/call.h"
#include "federation/client/paths.h"

namespace kubefed::e2e {

Shape Shape::Secret(size_t bytes) {
  return {"secrets", api::ParseYaml("{apiVersion: v1, kind: Secret}"), bytes};
}

Shape Shape::Ingress() {
  return {"ingresses.networking.k8s.io", api::ParseYaml(R"(
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  tls: [{hosts: [shop.example.com], secretName: shop}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}})")};
}

Shape Shape::Deployment() {
  return {"deployments.apps", api::ParseYaml(R"(
apiVersion: apps/v1
kind: Deployment
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:1
          ports: [{name: http, containerPort: 8080}]
          env: [{name: MODE, value: live}, {name: TOKEN, valueFrom: {secretKeyRef: {name: web, key: token}}}]
          resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http}}
          volumeMounts: [{name: settings, mountPath: /etc/web}]
      volumes: [{name: settings, configMap: {name: web}}])")};
}

Shape Shape::Widget() {
  return {"widgets.example.com", api::ParseYaml(R"(
apiVersion: example.com/v1
kind: Widget
spec: {size: 3, parts: [{name: lid, colour: red}, {name: base, colour: blue}]})")};
}

api::Json Shape::WidgetDefinition() {
  return api::ParseYaml(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                parts:
                  type: array
                  items: {type: object, properties: {name: {type: string}, colour: {type: string}}})");
}

Shape Shape::Annotated(std::string_view key, std::string_view value) const {
  Shape shape = *this;
  api::Ensure(shape.object, {"metadata", "annotations", key}) = value;
  return shape;
}

std::string Objects::Collection() const {
  return client::PathOf(api::StringAt(shape.object, {"apiVersion"}), {shape.resource, ns});
}

std::string Objects::Path(size_t index) const { return fmt::format("{}/o{}", Collection(), index); }

api::Json Objects::Make(size_t index, int turn) const {
  api::Json object = shape.object;
  api::Ensure(object, {"metadata", "name"}) = fmt::format("o{}", index);
  api::Ensure(object, {"metadata", "annotations", kTurnAnnotation}) = std::to_string(turn);
  if (shape.secret_bytes > 0)
    api::Ensure(object, {"data", "blob"}) = base::EncodeBase64(base::RandomBytes(shape.secret_bytes));
  return object;
}

client::Request Objects::Create(size_t index, int turn) const {
  return {.method = "POST", .target = Collection(), .body = api::Serialize(Make(index, turn))};
}

client::Request Objects::Patch(size_t index, int turn) const {
  return {.method = "PATCH",
          .target = Path(index),
          .body = api::Serialize(Make(index, turn)),
          .content_type = "application/merge-patch+json"};
}

client::Request Objects::Apply(size_t index, int turn) const {
  return {.method = "PATCH",
          .target = Path(index) + "?fieldManager=bench&force=true",
          .body = api::Serialize(Make(index, turn)),
          .content_type = "application/apply-patch+yaml",
          .accept = std::string(client::kAcceptMetadata)};
}

client::Request Objects::Delete(size_t index) const { return {.method = "DELETE", .target = Path(index)}; }

}  // namespace kubefed::e2e
