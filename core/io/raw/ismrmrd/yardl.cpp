#include "core/io/raw/ismrmrd/yardl.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"

#include <nlohmann/json.hpp>

#include <bit>
#include <deque>
#include <map>

namespace volute::yardl {
namespace {

using Json = nlohmann::json;

struct Type {
    enum class Kind : std::uint8_t {
        Null,
        Byte,
        Unsigned,
        Signed,
        Fixed,
        String,
        Record,
        Enum,
        Union,
        Vector,
        Array,
        Map,
        Stream
    };
    Kind kind = Kind::Null;
    std::string name;
    /// Of each value, if all have the same: 0 for the others.
    std::size_t bytes = 0;
    /// Fields, cases, items, or a map's key and value.
    std::vector<std::pair<std::string, const Type*>> parts;
    /// A vector's or an array's lengths, where they are fixed. An array without any states its rank.
    std::vector<std::optional<std::size_t>> lengths;
    bool statesRank = false;
    std::map<std::uint64_t, std::string> symbols;
};

class Schema {
public:
    Schema(const InputFile& file, const std::string& written) : file_(file) {
        std::size_t depth = 0;
        const auto limitDepth = [&](int level, Json::parse_event_t /*event*/, Json& /*value*/) {
            depth = std::max(depth, static_cast<std::size_t>(level));
            return depth <= limits::nesting;
        };
        try {
            const Json json = Json::parse(written, limitDepth);
            limits::require(static_cast<double>(depth), limits::nesting, file.path(), "levels in its schema");
            for (const Json& definition :
                 json.contains("types") ? json.at("types") : json.at("protocol").at("sequence")) {
                definitions_[definition.at("name").get<std::string>()] = &definition;
            }
            protocol.name = json.at("protocol").at("name").get<std::string>();
            for (const Json& step : json.at("protocol").at("sequence")) {
                protocol.parts.emplace_back(step.at("name").get<std::string>(), resolve(step.at("type"), {}, 0));
            }
        } catch (const Json::exception& error) {
            throw file.damaged(
                text("its schema is not valid ({})", printable(std::string(error.what()).substr(0, 160))));
        }
    }

    Type protocol;

private:
    using Arguments = std::map<std::string, const Type*>;
    using enum Type::Kind;

    Type& add(Type type) {
        constexpr std::size_t mostTypes = 65536;
        limits::require(static_cast<double>(types_.size() + 1), mostTypes, file_.path(), "types or more in its schema");
        return types_.emplace_back(std::move(type));
    }

    const Type* primitive(const std::string& name) {
        static const std::map<std::string, std::pair<Type::Kind, std::size_t>> primitives{
            {"bool", {Byte, 1}},
            {"int8", {Byte, 1}},
            {"uint8", {Byte, 1}},
            {"uint16", {Unsigned, 0}},
            {"uint32", {Unsigned, 0}},
            {"uint64", {Unsigned, 0}},
            {"size", {Unsigned, 0}},
            {"int16", {Signed, 0}},
            {"int32", {Signed, 0}},
            {"int64", {Signed, 0}},
            {"date", {Signed, 0}},
            {"time", {Signed, 0}},
            {"datetime", {Signed, 0}},
            {"float32", {Fixed, 4}},
            {"float64", {Fixed, 8}},
            {"complexfloat32", {Fixed, 8}},
            {"complexfloat64", {Fixed, 16}},
            {"string", {String, 0}}};
        const auto found = primitives.find(name);
        return found == primitives.end() ? nullptr : &add({found->second.first, name, found->second.second});
    }

    // NOLINTBEGIN(misc-no-recursion): types nest, and the depth is limited
    /// References carry a namespace, which definitions lack.
    const Type* named(const std::string& reference, const std::vector<const Type*>& arguments, std::size_t depth) {
        const std::string name = reference.substr(reference.rfind('.') + 1);
        const Type*& known = known_[{reference, arguments}];
        known = known != nullptr ? known : primitive(reference);
        if (known != nullptr) {
            return known;
        }
        if (!definitions_.contains(name)) {
            throw file_.damaged(text("its schema does not define the type {}", printable(reference.substr(0, 60))));
        }
        const Json& definition = *definitions_.at(name);
        Arguments bound;
        for (std::size_t index = 0; index < arguments.size(); ++index) {
            bound[definition.at("typeParameters").at(index).get<std::string>()] = arguments[index];
        }
        if (definition.contains("type")) {
            return known = resolve(definition.at("type"), bound, depth);
        }
        Type type{definition.contains("values") ? Enum : Record, name};
        if (type.kind == Enum) {
            type.parts.emplace_back("", resolve(definition.value("base", Json("int32")), {}, depth));
            for (const Json& value : definition.at("values")) {
                type.symbols[value.at("value").get<std::uint64_t>()] = value.at("symbol").get<std::string>();
            }
        } else {
            for (const Json& field : definition.at("fields")) {
                type.parts.emplace_back(field.at("name").get<std::string>(), resolve(field.at("type"), bound, depth));
            }
        }
        return known = &add(std::move(type));
    }

    const Type* container(const std::string& name, const Json& json, const Arguments& arguments, std::size_t depth) {
        const std::map<std::string, Type::Kind> kinds{
            {"vector", Vector}, {"array", Array}, {"map", Map}, {"stream", Stream}};
        if (!kinds.contains(name)) {
            throw file_.damaged(text("its schema has a type of the unknown kind '{}'", printable(name.substr(0, 40))));
        }
        Type type{kinds.at(name), name};
        for (const char* part : type.kind == Map ? std::vector{"keys", "values"} : std::vector{"items"}) {
            type.parts.emplace_back("", resolve(json.at(part), arguments, depth));
        }
        const auto lengthIn = [](const Json& axis) {
            return axis.contains("length") ? std::optional(axis.at("length").get<std::size_t>()) : std::nullopt;
        };
        const Json axes = type.kind == Array
                              ? json.value("dimensions", Json())
                              : Json::array({json.contains("length") ? Json{{"length", json.at("length")}} : Json()});
        type.statesRank = axes.is_null();
        if (axes.is_number()) {
            type.lengths.resize(std::min(axes.get<std::size_t>(), limits::axes));
        } else {
            for (const Json& axis : axes) {
                type.lengths.push_back(lengthIn(axis));
            }
        }
        return &add(std::move(type));
    }

    const Type* resolve(const Json& json, const Arguments& arguments, std::size_t depth) {
        limits::require(static_cast<double>(++depth), limits::nesting, file_.path(), "levels or more in its schema");
        if (json.is_string()) {
            const auto name = json.get<std::string>();
            return arguments.contains(name) ? arguments.at(name) : named(name, {}, depth);
        }
        if (json.is_null() || json.is_array()) {
            Type type{json.is_null() ? Null : Union};
            for (const Json& choice : json) {
                const bool isTagged = choice.contains("type") && (choice.contains("tag") || choice.contains("label"));
                type.parts.emplace_back("", resolve(isTagged ? choice.at("type") : choice, arguments, depth));
            }
            return &add(std::move(type));
        }
        if (json.contains("name")) {
            std::vector<const Type*> given;
            for (const Json& argument : json.value("typeArguments", Json())) {
                given.push_back(resolve(argument, arguments, depth));
            }
            return named(json.at("name").get<std::string>(), given, depth);
        }
        const bool isOne = json.is_object() && json.size() == 1;
        return container(isOne ? json.begin().key() : "", isOne ? json.front() : json, arguments, depth);
    }
    // NOLINTEND(misc-no-recursion)

    const InputFile& file_;
    std::map<std::string, const Json*> definitions_;
    std::map<std::pair<std::string, std::vector<const Type*>>, const Type*> known_;
    std::deque<Type> types_;
};

class Decoder {
public:
    Decoder(const InputFile& file, std::size_t mostItems) : file_(file), mostItems_(mostItems) {}

    [[nodiscard]] std::size_t offset() const { return offset_; }

    void skip(double bytes) {
        if (bytes > static_cast<double>(file_.size() - offset_)) {
            throw file_.damaged("the MRD file is truncated: it ends before its stream does");
        }
        offset_ += static_cast<std::size_t>(bytes);
    }

    std::uint64_t varint() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const std::uint64_t next = littleEndian(1);
            value |= (next & 0x7fU) << shift;
            if (next < 0x80) {
                return value;
            }
        }
        throw damaged("a number has no end");
    }

    std::uint64_t littleEndian(std::size_t bytes) {
        const std::size_t begin = offset_;
        skip(static_cast<double>(bytes));
        if (offset_ > windowStart_ + window_.size()) {
            windowStart_ = begin;
            window_ = file_.readText(begin, 4096);
        }
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < bytes; ++i) {
            value |= std::uint64_t{static_cast<unsigned char>(window_[begin - windowStart_ + i])} << (8 * i);
        }
        return value;
    }

    std::string string() {
        const std::uint64_t bytes = varint();
        skip(static_cast<double>(bytes));
        limits::require(static_cast<double>(bytes), limits::scanHeaderBytes, file_.path(), "bytes in one text");
        return file_.readText(offset_ - bytes, bytes);
    }

    Value whole(const Type& type) {
        kept_ = 0;
        return read(type, 0);
    }

private:
    using enum Type::Kind;

    [[nodiscard]] Error damaged(const std::string& cause) const {
        return file_.damaged(text("the MRD file does not follow its schema before byte {}: {}", offset_, cause));
    }

    Value number(const Type& type) {
        Value value{.type = type.name};
        if (type.kind == Fixed) {
            value.bits = littleEndian(std::min<std::size_t>(type.bytes, 8));
            skip(type.bytes > 8 ? 8 : 0);
            value.number = type.name.ends_with("32") ? std::bit_cast<float>(static_cast<std::uint32_t>(value.bits))
                                                     : std::bit_cast<double>(value.bits);
            return value;
        }
        value.bits = type.kind == Byte ? littleEndian(1) : varint();
        if (type.kind == Signed) {
            value.bits = (value.bits >> 1U) ^ (0 - (value.bits & 1U));
        }
        value.number = type.kind == Signed ? static_cast<double>(static_cast<std::int64_t>(value.bits))
                                           : static_cast<double>(value.bits);
        return value;
    }

    // NOLINTBEGIN(misc-no-recursion): values nest as their types do
    void readItems(const Type& type, std::size_t depth, Value& value) {
        const std::uint64_t rank = type.statesRank ? varint() : type.lengths.size();
        limits::require(static_cast<double>(rank), limits::axes, file_.path(), "axes of an array");
        double count = type.kind == Map ? 2 : 1;
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::optional<std::size_t> fixed = type.statesRank ? std::nullopt : type.lengths[axis];
            count = std::min(1e30, count * static_cast<double>(value.shape.emplace_back(fixed ? *fixed : varint())));
        }
        const Type& items = *type.parts.front().second;
        value.itemType = items.name;
        value.offset = offset_;
        constexpr double fewItems = 16;
        if (type.kind == Array && items.bytes > 0 && count > fewItems) {
            skip(count * static_cast<double>(items.bytes));
            return;
        }
        if (count > static_cast<double>(file_.size() - offset_)) {
            skip(count);
        }
        const bool isPassedOver = type.kind == Array && count > static_cast<double>(mostItems_);
        for (std::size_t index = 0; index < static_cast<std::size_t>(count); ++index) {
            const std::size_t before = kept_;
            Value item = read(*type.parts[index % type.parts.size()].second, depth);
            if (isPassedOver) {
                kept_ = before;
            } else {
                value.parts.push_back(std::move(item));
            }
        }
    }

    Value read(const Type& type, std::size_t depth) {
        // Values of no bytes could otherwise go on for ever.
        if (++depth > 4 * limits::nesting || ++work_ > 16 * file_.size() + 1024) {
            throw damaged("its values nest or repeat without end");
        }
        limits::require(static_cast<double>(++kept_), limits::parameterValues, file_.path(),
                        "values or more in one item");
        Value value{.type = type.name};
        if (type.kind == Union) {
            const std::uint64_t choice = littleEndian(1);
            if (choice >= type.parts.size()) {
                throw damaged(text("a union has no case {}", choice));
            }
            return read(*type.parts[choice].second, depth);
        }
        if (type.kind == Record) {
            value.parts.reserve(type.parts.size());
            for (const auto& [name, field] : type.parts) {
                value.parts.push_back(read(*field, depth));
                value.parts.back().field = name;
            }
        } else if (type.kind == Enum) {
            value.bits = read(*type.parts.front().second, depth).bits;
            value.text = type.symbols.contains(value.bits) ? type.symbols.at(value.bits) : "";
        } else if (type.kind == String) {
            value.text = string();
        } else if (type.kind == Stream) {
            throw damaged("a stream lies within a value");
        } else if (type.kind >= Vector) {
            readItems(type, depth, value);
        } else if (type.kind != Null) {
            value = number(type);
        }
        return value;
    }
    // NOLINTEND(misc-no-recursion)

    const InputFile& file_;
    std::size_t mostItems_;
    std::size_t offset_ = 0;
    std::string window_;
    std::size_t windowStart_ = 0;
    std::size_t kept_ = 0;
    std::size_t work_ = 0;
};

const Value& absent() {
    static const Value none;
    return none;
}

} // namespace

const Value& Value::operator[](std::string_view name) const {
    const auto found = std::ranges::find(parts, name, &Value::field);
    return found == parts.end() ? absent() : *found;
}

const Value& Value::item(std::size_t index) const { return index < parts.size() ? parts[index] : absent(); }

bool Value::hasField(std::string_view name) const { return std::ranges::count(parts, name, &Value::field) > 0; }

Ending decode(const InputFile& file, std::size_t mostItems,
              const std::function<void(std::string_view, const Value&, std::size_t)>& visit) {
    Decoder decoder(file, mostItems);
    decoder.skip(magic.size());
    if (const std::uint64_t version = decoder.littleEndian(4); version != 1) {
        throw refusal(text("{}: its binary encoding has the version {}, and Volute reads 1", file.path(), version),
                      "Convert it to ISMRMRD.");
    }
    const Schema schema(file, decoder.string());
    for (const auto& [step, type] : schema.protocol.parts) {
        const auto visitOne = [&, &name = step](const Type& one) {
            const Value value = decoder.whole(one);
            visit(name, value, decoder.offset());
        };
        if (type->kind != Type::Kind::Stream) {
            visitOne(*type);
            continue;
        }
        for (std::uint64_t count = decoder.varint(); count > 0; count = count > 1 ? count - 1 : decoder.varint()) {
            visitOne(*type->parts.front().second);
        }
    }
    return {schema.protocol.name, file.size() - decoder.offset()};
}

} // namespace volute::yardl
