#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace ebbway::executor {

// In the order that a node passes through them.
enum class Phase : uint8_t {
  // Not to be drained, but it may have to take pods.
  Helping,
  Waiting,
  Draining,
  // In a rolling drain, its command is running or was cut short.
  Emptied,
  // Its command has finished, and it has yet to prove itself.
  Upgraded,
  // Uncordoned, and its own pods are starting again.
  Back,
  Done,
  // The run is over, and has left it cordoned.
  LeftCordoned,
};

struct PhaseInfo {
  // As it is stored.
  std::string_view name;
  // The node belongs to an unfinished drain.
  bool member = false;
  // Its cordon must hold.
  bool closed = false;
};

inline constexpr auto kPhases = std::to_array<PhaseInfo>({
    {.name = "helping"},
    {.name = "waiting", .member = true},
    {.name = "draining", .member = true, .closed = true},
    {.name = "emptied", .member = true, .closed = true},
    {.name = "upgraded", .member = true, .closed = true},
    {.name = "back", .member = true},
    {.name = "done", .member = true},
    {.name = "leftCordoned"},
});
static_assert(kPhases.size() == std::to_underlying(Phase::LeftCordoned) + 1U);

inline const PhaseInfo& infoOf(Phase phase) { return kPhases.at(std::to_underlying(phase)); }

}  // namespace ebbway::executor
