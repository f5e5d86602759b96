#pragma once

#include "core/base/error.hpp"
#include "core/base/finding.hpp"
#include "core/recipe/wording.hpp"

#include <QTest>

#include <functional>

namespace volute::test {

/// The cause and remedy of the Error of this kind that `work` throws; empty if it throws none.
inline QString errorOf(Error::Kind kind, const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.kind() == kind ? QString::fromStdString(withFlags(error.what() + (" | " + error.remedy().text)))
                                    : QString();
    }
    return {};
}

inline QString refusalOf(const std::function<void()>& work) { return errorOf(Error::Kind::Refused, work); }
inline QString failureOf(const std::function<void()>& work) { return errorOf(Error::Kind::Failed, work); }

/// The codes of the warnings, in order and separated by spaces.
inline QString warningsOf(const Findings& findings) {
    QStringList codes;
    for (const Finding& finding : findings.all()) {
        if (finding.severity == Severity::Warning) {
            codes << QString::fromStdString(finding.code);
        }
    }
    return codes.join(' ');
}

/// "COUNT at PLACE" of a finding; empty if there is none.
inline QString tallyOf(const Findings& findings, const std::string& code) {
    const Finding* finding = findings.find(code);
    return finding == nullptr
               ? QString()
               : QString("%1 at %2").arg(finding->count).arg(QString::fromStdString(describe(finding->first)));
}

inline QString messageOf(const Findings& findings, const std::string& code) {
    const Finding* finding = findings.find(code);
    return finding == nullptr ? QString() : QString::fromStdString(withFlags(finding->message));
}

} // namespace volute::test

/// Fails for NaN too, and prints the value.
#define VERIFY_BELOW(value, limit) QCOMPARE_LT(static_cast<double>(value), static_cast<double>(limit))
#define VERIFY_CONTAINS(haystack, needle)                                                                              \
    do {                                                                                                               \
        const QString& searched = haystack;                                                                            \
        QVERIFY2(searched.contains(needle), qPrintable(searched));                                                     \
    } while (false)
