#pragma once

#include "pkg/executor/mark.h"
#include "pkg/snapshot/snapshot.h"

// The value of the annotation ebbway.io/drain, format 1.
namespace ebbway {

std::string encodeMark(const executor::Mark& mark);

// The marks on the snapshot's nodes. Throws an InputError for one that cannot be read.
executor::Marks marksIn(const Snapshot& snapshot);

}  // namespace ebbway
