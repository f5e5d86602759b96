#pragma once

#include <string>
#include <vector>

namespace volute {

/// What a scan's header says of the patient and the examination, for exports to carry on. Every field is UTF-8 as
/// it was written, and empty where unknown.
struct Study {
    std::string patientName;
    std::string patientId;
    std::string birthDate;
    std::string sex; ///< M, F or O
    std::string weightKg;
    std::string date;
    std::string time;
    std::string id;
    std::string accessionNumber;
    std::string referringPhysician;
    std::string description;
    std::string uid;
    std::string frameOfReferenceUid;
    std::string protocol;
    std::string institution;
    std::string station;

    /// What does not identify anyone.
    struct Technique {
        std::string patientPosition; ///< HFS and so on
        std::string vendor;
        std::string model;
        std::string fieldTesla;
        std::string frequencyHz;
        std::string repetitionMs;
        std::string flipDegrees;
        /// By echo counter in a scan, and by echo in an image.
        std::vector<std::string> echoMs;
        /// In a scan, one for all images, or one for each value of some counter.
        std::vector<std::string> inversionMs;
    } technique;

    /// Keeps the technique alone, so that a field added later is left out unless it is put there.
    [[nodiscard]] Study anonymised() const { return {.technique = technique}; }
};

} // namespace volute
