#include "sync/manager/record_writer.h"

#include "federation/api/json/status.h"
#include "federation/base/log.h"

namespace kubefed::sync {
namespace {

using namespace std::chrono_literals;

}  // namespace

void RecordWriter::Save(std::string_view record, Value value) {
  const auto [slot, added] = unsaved_.insert_or_assign(std::string(record), std::move(value));
  if (added) running_.Spawn(SaveUntilCurrent(slot->first));
}

base::Task<> RecordWriter::SaveUntilCurrent(std::string record) {
  for (std::optional<std::string> value; (value = unsaved_.at(record)()) != registry_.Record(record);) {
    try {
      co_await registry_.SetRecord(record, std::move(value));
      continue;
    } catch (const api::StatusError& error) {
      base::LogError("cannot store the record {}: {}", record, error.what());
    }
    co_await clock_.Sleep(5s);
  }
  unsaved_.erase(record);
}

}  // namespace kubefed::sync
