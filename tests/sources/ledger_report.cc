// A second unit that shares the header's types and inline functions.
#include "ledger.h"

long ledger::largest(const std::vector<Entry> &entries) {
    return fold(entries, 0L, [](long most, const Entry &entry) { return std::max(most, entry.magnitude()); });
}
