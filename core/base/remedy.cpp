#include "core/base/remedy.hpp"

#include <algorithm>

namespace volute {
namespace {

constexpr char mentionBegins = '\x02';
constexpr char mentionEnds = '\x03';

} // namespace

Remedy::Remedy(const char* literal, std::vector<Fix> ways) : text(markMentions(literal)), fixes(std::move(ways)) {}

std::string markMentions(std::string literal) {
    for (std::size_t at = literal.find("[["); at != std::string::npos; at = literal.find("[[", at)) {
        literal.replace(at, 2, 1, mentionBegins);
        literal.replace(literal.find("]]", at), 2, 1, mentionEnds);
    }
    return literal;
}

bool mentionsOption(std::string_view message) { return message.find(mentionBegins) != std::string_view::npos; }

std::string reworded(std::string_view message,
                     const std::function<std::string(const std::string&, const std::string&)>& wording) {
    const std::size_t end = message.find(mentionEnds, message.find(mentionBegins));
    if (end == std::string_view::npos) {
        return std::string(message);
    }
    const std::size_t begin = message.rfind(mentionBegins, end);
    const std::string mention(message.substr(begin + 1, end - begin - 1));
    const std::string name = mention.substr(0, mention.find(' '));
    return std::string(message.substr(0, begin)) +
           wording(name, mention.substr(std::min(mention.size(), name.size() + 1))) +
           reworded(message.substr(end + 1), wording);
}

} // namespace volute
