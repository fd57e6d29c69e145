#include <algorithm>
#include <vector>

namespace ledger {

struct Entry {
    int account;
    long amount;

    bool is_debit() const { return amount < 0; }
    long magnitude() const { return is_debit() ? -amount : amount; }
    bool operator<(const Entry &other) const {
        return account != other.account ? account < other.account : magnitude() < other.magnitude();
    }
};

struct Overdrawn {
    long by;
};

template <typename Value, typename Step>
Value fold(const std::vector<Entry> &entries, Value value, Step step) {
    for (const Entry &entry : entries)
        value = step(value, entry);
    return value;
}

struct Rule {
    virtual ~Rule();
    virtual long fee(const Entry &entry) const = 0;
};

long settle(std::vector<Entry> entries, const Rule &rule);
long largest(const std::vector<Entry> &entries);

}
