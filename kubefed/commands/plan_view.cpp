#include "kubefed/commands/plan_view.h"

#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "federation/base/log.h"

namespace kubefed::cli {
namespace {

using api::PlanAction;
using api::PlanStep;

constexpr std::string_view kHub = "(hub)";

std::string Line(std::string text) {
  text.erase(text.find_last_not_of(' ') + 1);
  return base::Printable(text) + '\n';
}

std::string TitleOf(const auto& item) {
  return fmt::format("{}{}{}/{}", item.namespace_, item.namespace_.empty() ? "" : " ", item.resource,
                     item.name);
}

std::string WordFor(PlanAction action) { return boost::to_lower_copy(std::string(api::EnumName(action))); }

std::string Counted(int64_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string FieldLines(const std::vector<api::FieldChange>& fields) {
  std::string text;
  for (const auto& [path, before, after] : fields) {
    if (before.empty() && after.empty()) {
      text += Line("    " + path);
    } else if (before.empty() || after.empty()) {
      text += Line(fmt::format("    {} {}: {}{}", before.empty() ? '+' : '-', path, before, after));
    } else {
      text += Line(fmt::format("    ~ {}: {} -> {}", path, before, after));
    }
  }
  return text;
}

std::string Remarks(const PlanStep& step, const PlanStep* same_as) {
  std::vector<std::string> remarks;
  if (!step.refusal.empty()) remarks.push_back("REFUSED: " + step.refusal);
  if (step.replicas) remarks.push_back(fmt::format("share {}", *step.replicas));
  if (step.wave) remarks.push_back(fmt::format("wave {}", *step.wave));
  if (same_as) remarks.push_back("as in " + (same_as->cluster.empty() ? "the hub" : same_as->cluster));
  if (!step.note.empty()) remarks.push_back(step.note);
  if (!step.unchecked.empty()) remarks.push_back("not checked: " + step.unchecked);
  return fmt::format("{}", fmt::join(remarks, "; "));
}

std::string Summary(const api::Plan& plan) {
  std::map<PlanAction, int64_t> counts;
  for (const PlanStep& step : plan.steps) {
    if (!step.cluster.empty() && !IsBlocked(step)) ++counts[step.action];
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size() + 2);
  for (const auto& [action, count] : counts) parts.push_back(fmt::format("{} to {}", count, WordFor(action)));
  if (plan.hidden > 0) parts.push_back(fmt::format("{} more that you may not read", plan.hidden));
  if (plan.omitted > 0) parts.push_back(fmt::format("{} more that are not listed or checked", plan.omitted));
  std::string text =
      parts.empty() ? "No copy would change." : fmt::format("Copies: {}.", fmt::join(parts, ", "));
  if (const auto blocked = std::ranges::count_if(plan.steps, IsBlocked))
    text += fmt::format(" {} refused or in conflict.", Counted(blocked, "step is", "steps are"));
  return text + " Nothing was written.\n";
}

}  // namespace

bool IsBlocked(const PlanStep& step) { return !step.refusal.empty() || step.action == PlanAction::kConflict; }

std::string PlanView(const api::Plan& plan) {
  if (plan.steps.empty() && plan.hidden == 0) return "";
  size_t title_width = 0;
  size_t cluster_width = kHub.size();
  for (const PlanStep& step : plan.steps) {
    title_width = std::max(title_width, TitleOf(step).size());
    cluster_width = std::max(cluster_width, step.cluster.size());
  }
  std::string text;
  const PlanStep* shown = nullptr;
  for (const PlanStep& step : plan.steps) {
    const bool repeats = shown && shown->fields == step.fields && TitleOf(*shown) == TitleOf(step);
    text += Line(fmt::format("{:8}  {:{}}  {:{}}  {}", WordFor(step.action), TitleOf(step), title_width,
                             step.cluster.empty() ? kHub : std::string_view(step.cluster), cluster_width,
                             Remarks(step, repeats ? shown : nullptr)));
    if (repeats || step.fields.empty()) continue;
    text += FieldLines(step.fields);
    shown = &step;
  }
  return text + (text.empty() ? "" : "\n") + Summary(plan);
}

std::string VerificationView(const api::Verification& verification) {
  std::string text;
  for (const api::Discrepancy& difference : verification.differences) {
    text += Line(fmt::format("{} in {}: the hub says {}, but {}", TitleOf(difference), difference.cluster,
                             api::EnumName(difference.believed), difference.found));
    text += FieldLines(difference.fields);
  }
  for (const auto& [cluster, reason] : verification.unread)
    text += Line(fmt::format("{} was not verified: {}", cluster, reason));
  for (const std::string& cluster : verification.paused)
    text += Line(cluster + " is paused, and was not read");
  text += fmt::format("Compared {} in {}: {}.\n", Counted(verification.copies, "copy", "copies"),
                      Counted(verification.clusters, "cluster", "clusters"),
                      Counted(std::ssize(verification.differences), "difference", "differences"));
  if (verification.unsettled > 0)
    text += fmt::format("{} not delivered: see `kubefed status`.\n",
                        Counted(verification.unsettled, "other copy is", "other copies are"));
  return text;
}

}  // namespace kubefed::cli
