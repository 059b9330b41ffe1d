#pragma once

#include "pkg/executor/moves.h"

namespace ebbway::executor {

// A pod that others need in order to start never moves at the same time as they do, and goes before
// those that have yet to. Takes out the candidates that have to wait for that, and says so.
void keepProvidersApart(std::vector<Candidate>& candidates, std::span<const MoveUnderWay> moves,
                        const Look& look, std::vector<Wait>& waits);

}  // namespace ebbway::executor
