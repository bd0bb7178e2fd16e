#pragma once

#include <filesystem>

#include "e2e/harness/api_client.h"

namespace kubefed::e2e {

// A sample's last two documents are an object and a merge patch that updates it. Any before them are what
// it needs, such as its definition.
struct Sample {
  std::vector<api::Json> prerequisites;
  api::Json object;
  api::Json update;
};

// Fills in $(name) with a name that nothing has, and $(namespace).
[[nodiscard]] Sample ReadSample(const std::filesystem::path& file, const std::string& ns);

struct TestedMember {
  std::string name;  // Of its Cluster.
  ApiClient* api = nullptr;
};

// Two members or more. Nothing is sent to the federation's other members.
struct TestedFederation {
  ApiClient* hub = nullptr;
  std::vector<TestedMember> members;
  std::string ns;

  // Selects the members but for the last `left_out`.
  [[nodiscard]] std::string Selector(size_t left_out = 0) const;
};

// Takes the sample through create, propagate, update, deselect, reselect, drift, delete and orphan. Throws
// at the first step that fails. Either way it removes what it made.
void RunLifeCycle(const TestedFederation& federation, const Sample& sample);

}  // namespace kubefed::e2e
