// Templates, lambdas, virtual calls and exceptions: at -O2, deep inlining and scattered ranges.
#include "ledger.h"

namespace ledger {
namespace {

long rounded(long amount, int step) {
    switch (step) {
    case 0: return amount;
    case 1: return amount / 5 * 5;
    case 2: return amount / 10 * 10;
    case 3: return amount / 50 * 50;
    case 4: return amount / 100 * 100;
    default: throw Overdrawn{amount};
    }
}

struct Percent : Rule {
    int rate;
    explicit Percent(int rate) : rate(rate) {}
    long fee(const Entry &entry) const override { return rounded(entry.magnitude() * rate / 100, rate); }
};

}

Rule::~Rule() {}

long settle(std::vector<Entry> entries, const Rule &rule) {
    std::sort(entries.begin(), entries.end());
    std::vector<long> fees;
    long balance = fold(entries, 0L, [&](long sum, const Entry &entry) {
        if (entry.is_debit())
            fees.push_back(rule.fee(entry));
        return sum + entry.amount;
    });
    for (long fee : fees)
        if ((balance -= fee) < 0)
            throw Overdrawn{-balance};
    return balance;
}

long shortfall(const std::vector<Entry> &entries, int rate) {
    try {
        settle(entries, Percent(rate));
    } catch (const Overdrawn &overdrawn) {
        return overdrawn.by;
    }
    return 0;
}

}
