#pragma once

#include <thread>

#include "pkg/controllers/leadership.h"
#include "pkg/mirror/store.h"

namespace ebbway {

enum class MoveResult : uint8_t { Started, Finished, Undone, Declined };

// Finishes or undoes the move of every released pod, whoever began it, from a thread of its own.
class MoveController {
 public:
  // The references must outlive it. `is_current` says whether the store can be relied on.
  MoveController(kube::Client& client, const Store& store, const Leadership& leadership,
                 std::function<bool()> is_current, std::function<void(MoveResult)> count);

 private:
  std::jthread thread_;
};

}  // namespace ebbway
