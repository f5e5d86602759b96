#pragma once

#include <span>
#include <string>

// Values as DICOM's representations allow them (PS3.5, section 6.2), in any locale. What cannot be one is empty.
namespace volute::dicom {

/// DS: at most 16 characters each, separated by backslashes.
std::string decimals(std::span<const double> values);
std::string decimal(double value);
/// DS of a header's text times `factor`.
std::string decimalFrom(const std::string& written, double factor = 1);
/// LO, SH or PN: one value without control characters, cut to `longest` bytes. The standard counts characters,
/// but validators and archives count bytes.
std::string label(const std::string& written, std::size_t longest);
/// DA from 2019-03-14 or 20190314; TM from 22:34:35.
std::string date(const std::string& written);
std::string time(const std::string& written);
/// The same as XML writes them: 2019-03-14 and 22:34:35.
std::string isoDate(const std::string& written);
std::string isoTime(const std::string& written);
/// From 5, Nov and 2013.
std::string isoDate(const std::string& day, const std::string& month, const std::string& year);
/// TM, with its fraction, from the seconds since some midnight.
std::string timeOfDay(double seconds);

bool isUid(const std::string& written);
/// A UID under 2.25 that follows from these bytes alone.
std::string uidFrom(const std::string& seed);

} // namespace volute::dicom
