#pragma once

#include <span>
#include <string>
#include <string_view>

#include "federation/base/clock.h"
#include "federation/server/http/http.h"
#include "federation/server/http/route.h"
#include "federation/server/tables/table.h"

namespace kubefed::server {

// Writes objects as the client asked to see them: whole, as metadata only, or as a Table.
class View {
 public:
  // Throws a 406 if `accept` allows none of these.
  View(api::KindPtr kind, const Route& route, std::string_view accept, const base::Clock& clock);

  void AppendObject(std::string& out, const api::Object& object) const;
  [[nodiscard]] std::string Object(const api::Object& object) const;
  // A long one is streamed from the stored objects, so a client that reads slowly holds only one piece of it.
  [[nodiscard]] Response List(std::vector<api::ObjectPtr> objects, const api::Json& metadata) const;
  // An object of the right kind that has only this metadata.
  [[nodiscard]] api::Json Bookmark(api::Json metadata) const;

 private:
  class ListStream;
  enum class Form { kWhole, kMetadata, kTable };

  static Form Negotiate(std::string_view accept, bool list);
  void AppendItem(std::string& out, const api::Object& object) const;
  // All of a list but for its items and what closes them.
  [[nodiscard]] std::string ListHead(const api::Json& metadata) const;

  api::KindPtr kind_;
  std::string api_version_;
  Form form_;
  RowObject row_object_ = RowObject::kMetadata;
  const base::Clock& clock_;
};

}  // namespace kubefed::server
