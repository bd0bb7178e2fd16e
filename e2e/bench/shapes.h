#pragma once

#include <string>

#include "federation/api/json/json.h"
#include "federation/client/transport.h"

namespace kubefed::e2e {

// Says which write an object is from, so that a metadata watch can tell when that has arrived.
inline constexpr std::string_view kTurnAnnotation = "example.com/turn";

// The objects of one measurement: "o0", "o1", ... in one namespace.
struct Shape {
  std::string resource;
  api::Json object;
  size_t secret_bytes = 0;  // Of new random data in each write.

  [[nodiscard]] static Shape Secret(size_t bytes = 1024);
  [[nodiscard]] static Shape Ingress();
  [[nodiscard]] static Shape Deployment();
  [[nodiscard]] static Shape Widget();
  [[nodiscard]] static api::Json WidgetDefinition();
  [[nodiscard]] Shape Annotated(std::string_view key, std::string_view value) const;
};

struct Objects {
  Shape shape;
  std::string ns;

  [[nodiscard]] std::string Collection() const;
  [[nodiscard]] std::string Path(size_t index) const;
  [[nodiscard]] api::Json Make(size_t index, int turn) const;

  [[nodiscard]] client::Request Create(size_t index, int turn) const;
  [[nodiscard]] client::Request Patch(size_t index, int turn) const;
  // Asks for only the metadata back, which is the cheapest way to apply.
  [[nodiscard]] client::Request Apply(size_t index, int turn) const;
  [[nodiscard]] client::Request Delete(size_t index) const;
};

}  // namespace kubefed::e2e
