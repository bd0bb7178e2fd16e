#pragma once

#include <map>
#include <string>
#include <vector>

#include "federation/api/json/reflect.h"

namespace kubefed::dns {

// Served only where DNS is on.
inline constexpr std::string_view kReportPath = "/apis/federation/v1beta1/dns";

struct Report {
  std::string zone;
  int ttl_seconds = 0;
  // What keeps the provider from serving the records as they should be. Empty: nothing.
  std::string pending;
  // Why this hub leaves the records to another hub of the federation. Empty: it does not.
  std::string standing_by;
  // The addresses of each name, or the name that it is an alias of.
  std::map<std::string, std::vector<std::string>> records;
  // Those of the records that the hub has no object for and no note of. It leaves them alone.
  std::vector<std::string> strays;
  // The draining clusters that are out of the records, but for those in `lingering`.
  std::vector<std::string> withdrawn;
  // By cluster: the names that keep its address, since no other member serves them.
  std::map<std::string, std::vector<std::string>> lingering;
};
BOOST_DESCRIBE_STRUCT(Report, (),
                      (zone, ttl_seconds, pending, standing_by, records, strays, withdrawn, lingering))

}  // namespace kubefed::dns
