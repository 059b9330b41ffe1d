#pragma once

#include "tests/sim/cluster.h"

// What the operators that ebbway knows do.
namespace ebbway::sim {

// Gives a new pod the labels and the owner by which its role is known.
void dressForRole(Pod& pod, Role role);

// Keeps one instance the primary, under a budget that never lets it go. The role leaves a cordoned
// node only once all instances are Ready, and the others have left that node.
void tendDatabase(const AppSpec& app, Cluster& cluster);

}  // namespace ebbway::sim
