"""The messages of pprof's profile.proto. They are declared at run time, so no generated code ties us to a protoc."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

PID_LABEL, COMM_LABEL = "pid", "comm"

_PACKAGE = "perftools.profiles"
# Each message's fields, numbered from 1. `[]` marks a repeated one. A string is an index into `string_table`.
_MESSAGES = {
    "Profile": "ValueType[] sample_type, Sample[] sample, Mapping[] mapping, Location[] location,"
    " Function[] function, bytes[] string_table, int64 drop_frames, int64 keep_frames, int64 time_nanos,"
    " int64 duration_nanos, ValueType period_type, int64 period, int64[] comment, int64 default_sample_type",
    "ValueType": "int64 type, int64 unit",
    "Sample": "uint64[] location_id, int64[] value, Label[] label",
    "Label": "int64 key, int64 str, int64 num, int64 num_unit",
    "Mapping": "uint64 id, uint64 memory_start, uint64 memory_limit, uint64 file_offset, int64 filename,"
    " int64 build_id, bool has_functions, bool has_filenames, bool has_line_numbers, bool has_inline_frames",
    "Location": "uint64 id, uint64 mapping_id, uint64 address, Line[] line, bool is_folded",
    "Line": "uint64 function_id, int64 line, int64 column",
    "Function": "uint64 id, int64 name, int64 system_name, int64 filename, int64 start_line",
}


def _define_profile_message() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="profile.proto", package=_PACKAGE, syntax="proto3")
    for message_name, declarations in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in enumerate(declarations.split(","), 1):
            declared_type, name = declaration.split()
            type_name = declared_type.removesuffix("[]")
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_OPTIONAL if type_name == declared_type else field.LABEL_REPEATED
            if type_name in _MESSAGES:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{_PACKAGE}.{type_name}"
            else:
                field.type = getattr(field, f"TYPE_{type_name.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{_PACKAGE}.Profile"))


ProfileMessage = _define_profile_message()
