#pragma once

#include <string>
#include <vector>

#include "federation/api/delivery.h"

// Questions for which the hub asks the members, and writes nothing. Both take `timeoutSeconds`.
namespace kubefed::api {

// POST a PlanRequest, for a Plan.
inline constexpr std::string_view kPlansPath = "/apis/federation/v1beta1/plans";
// GET with the parameters of kDeliveriesPath, for a Verification.
inline constexpr std::string_view kVerificationPath = "/apis/federation/v1beta1/verification";

BOOST_DEFINE_ENUM_CLASS(ClusterVerb, kRelabel, kJoin, kUnjoin)

struct ClusterChange {
  ClusterVerb verb = ClusterVerb::kRelabel;
  std::string name;
  StringMap labels;
  std::vector<std::string> removed_labels;
  bool delete_copies = false;
};
BOOST_DESCRIBE_STRUCT(ClusterChange, (), (verb, name, labels, removed_labels, delete_copies))

struct PlanRequest {
  // Applied in order, as `kubectl apply` would with these flags.
  std::vector<Json> objects;
  std::string namespace_ = "default";
  bool only_namespace = false;  // An object of another namespace is refused.
  bool server_side = false;
  bool force_conflicts = false;
  std::string field_manager = "kubectl";

  std::optional<ClusterChange> cluster;
};
BOOST_DESCRIBE_STRUCT(PlanRequest, (),
                      (objects, namespace_, only_namespace, server_side, force_conflicts, field_manager,
                       cluster))

// The values are for reading: JSON, which may be shortened or masked. Empty: absent, or not shown.
struct FieldChange {
  std::string path;
  std::string before;
  std::string after;

  bool operator==(const FieldChange&) const = default;
};
BOOST_DESCRIBE_STRUCT(FieldChange, (), (path, before, after))

// kRelease takes our marks off a copy. kKeep leaves one that is no longer wanted, or no longer synced.
BOOST_DEFINE_ENUM_CLASS(PlanAction, kCreate, kUpdate, kAdopt, kDelete, kRelease, kKeep, kWait, kConflict)

struct PlanStep {
  std::string resource;
  std::string namespace_;
  std::string name;
  std::string cluster;  // Empty: the hub.
  PlanAction action = PlanAction::kCreate;
  std::string refusal;
  // Why the member gave no verdict, if it gave none.
  std::string unchecked;
  std::string note;
  // As in CopyStatus.
  std::optional<int64_t> replicas;
  std::optional<int64_t> wave;
  // Of a create or an adoption: where the copy differs from the hub's object.
  std::vector<FieldChange> fields;
};
BOOST_DESCRIBE_STRUCT(PlanStep, (),
                      (resource, namespace_, name, cluster, action, refusal, unchecked, note, replicas, wave,
                       fields))

struct Plan {
  std::vector<PlanStep> steps;  // By object, the hub's first.
  std::vector<std::string> warnings;
  // Changes to copies that are not among the steps: the caller may not get them, or the plan is full.
  int64_t hidden = 0;
  int64_t omitted = 0;
};
BOOST_DESCRIBE_STRUCT(Plan, (), (steps, warnings, hidden, omitted))

struct Discrepancy {
  std::string resource;
  std::string namespace_;
  std::string name;
  std::string cluster;
  CopyState believed = CopyState::kSynced;
  std::string found;
  // From what the member has to what it should have.
  std::vector<FieldChange> fields;
};
BOOST_DESCRIBE_STRUCT(Discrepancy, (), (resource, namespace_, name, cluster, believed, found, fields))

struct Verification {
  int64_t copies = 0;
  int64_t clusters = 0;
  // Copies that the hub does not take to be delivered, so that there is nothing to compare.
  int64_t unsettled = 0;
  std::vector<Discrepancy> differences;
  // Why a cluster was not read whole.
  StringMap unread;
  std::vector<std::string> paused;
};
BOOST_DESCRIBE_STRUCT(Verification, (), (copies, clusters, unsettled, differences, unread, paused))

}  // namespace kubefed::api
