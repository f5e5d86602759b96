#pragma once

#include "core/selftest/conformance.hpp"

#include <QTest>

namespace volute::test {

/// A row of test data for each case of the conformance suite.
inline void addConformanceRows() {
    QTest::addColumn<selftest::Case>("problem");
    for (const selftest::Case& problem : selftest::allCases()) {
        QTest::newRow(problem.name.c_str()) << problem;
    }
}

inline void judgeCurrentRow(Backend& backend) {
    const QFETCH(selftest::Case, problem);
    QCOMPARE(QString::fromStdString(selftest::judge(problem, backend).fault), "");
}

} // namespace volute::test
