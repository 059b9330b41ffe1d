#pragma once

#include "pkg/executor/look.h"
#include "pkg/executor/node_marks.h"
#include "pkg/executor/request.h"

// What may hold an upgrade up, beyond the pods that it evicts.
namespace ebbway::executor {

// The drain's nodes that have stopped being Ready since it began, and not under its command.
std::vector<Symbol> lostNodes(const NodeMarks& marks);
// `node` may be empty.
Wait waitForLost(const Symbol& node, std::span<const Symbol> lost);

// Whether the emptied node may go down now: what to wait for, or else the outages that no order
// avoids. `down` are the nodes that are under a command.
std::expected<std::vector<DrainEvent>, Wait> mayGoDown(const Symbol& node,
                                                       std::span<const Symbol> down,
                                                       const NodeMarks& marks,
                                                       const DrainRequest& request,
                                                       const Look& look);

}  // namespace ebbway::executor
