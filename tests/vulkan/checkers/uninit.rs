//! The checker of uninitialised reads.

use super::*;

#[test]
fn uninitialised_bits() {
    assert_found(&[
        (
            "void main() { uint word; word = bitfieldInsert(word, LOCAL, 0, 16); word = bitfieldInsert(word, 1, 16, «15|16»); data[GLOBAL] = word; }",
            &["a.comp:1: read of uninitialised word"],
        ),
        (
            "void main() { uint words[2]; for (uint i = 0; i < «7|8»; i++) words[i / 4] = words[i / 4] << 8 | i; data[GLOBAL] = words[LOCAL & 1]; }",
            &["a.comp:1: read of uninitialised words[..]"],
        ),
        (
            "shared uint word; void main() { if (LOCAL == 0) word &= 0xff00; barrier(); data[GLOBAL] = word & «0x1ff|0xff»; }",
            &["a.comp:1: read of uninitialised word"],
        ),
        (
            "shared uint mask; void main() { atomicOr(mask, 1u << LOCAL % «31|32»); barrier();\n data[GLOBAL] = mask; }",
            &["a.comp:2: read of uninitialised mask"],
        ),
        (
            "void main() { vec2 pair; pair.x = LOCAL; data[GLOBAL] = uint(unpackHalf2x16(packHalf2x16(pair)).«y|x»); }",
            &["a.comp:1: read of uninitialised pair"],
        ),
    ]);
}

#[test]
fn a_variable_in_a_loop_or_a_call_starts_anew_each_time() {
    assert_found(&[
        (
            "void main() { «for (uint i = 0; i < 2; i++) {\n uint kept;|uint kept;\n for (uint i = 0; i < 2; i++) {»
             if (i == 0) kept = 5;\n data[GLOBAL] += kept; } }",
            &["a.comp:4: read of uninitialised kept"],
        ),
        (
            "void main() { uint i = 0; «do {\n uint kept;|uint kept;\n do {»
             if (i == 0) kept = 5;\n data[GLOBAL] += kept;\n } while (++i < 2); }",
            &["a.comp:4: read of uninitialised kept"],
        ),
        (
            "void fetch(uint i, out uint found) { if (i < «1|2») found = 1; }
             void main() { for (uint i = 0; i < 2; i++) { uint value; fetch(i, value); data[GLOBAL] += value; } }",
            &["a.comp:2: read of uninitialised found"],
        ),
        (
            "uint pick(uint i) { if (i < «63|64») return 5; }\n void main() { data[GLOBAL] = pick(LOCAL); }",
            &["a.comp:1: read of uninitialised result of pick(): its value is written to a buffer at a.comp:2"],
        ),
    ]);
}

#[test]
fn an_undefined_value_from_an_optimiser_is_blamed_where_it_is_read() {
    let source = r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %data
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "a.hlsl"
        OpName %sum "sum"
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid  %function = OpTypeFunction %void  %uint = OpTypeInt 32 0  %block = OpTypeStruct %uint
        %to_block = OpTypePointer StorageBuffer %block  %to_uint = OpTypePointer StorageBuffer %uint
        %data = OpVariable %to_block StorageBuffer  %zero = OpConstant %uint 0  %one = OpConstant %uint 1
        %bool = OpTypeBool  %undefined = OpUndef %uint
        %main = OpFunction %void None %function  %start = OpLabel
        OpLine %file 2 0
        %word = OpAccessChain %to_uint %data %zero  %old = OpLoad %uint %word  %sets = OpIEqual %bool %old «%one|%zero»
        OpSelectionMerge %join None  OpBranchConditional %sets %set %join
        %set = OpLabel  OpBranch %join
        %join = OpLabel  %sum = OpPhi %uint %undefined %start %one %set
        OpLine %file 3 0  %more = OpIAdd %uint %sum %one
        OpLine %file 4 0  OpStore %word %more  OpReturn  OpFunctionEnd"#;
    let report = ["a.hlsl:3: read of uninitialised sum: its value is written to a buffer at a.hlsl:4"];
    assert_found_by(&[(source, &report)], |gpu, source| _ = dispatch(gpu, &shader::assemble(source), 1, 1));
}

#[test]
fn an_output_that_is_read_before_it_is_written() {
    let source =
        "layout(location = 0) out vec4 color; void main() { «color.a = 1|color = vec4(0)»;\n color.r += 0.5; }";
    assert_found_by(&[(source, &["a.frag:2: read of uninitialised color", "fragment (0, 0)"])], |gpu, source| {
        draw_covering(gpu, "", &debug_shader("a.frag", "-g", source), 2, 1);
    });
}

#[test]
fn uninitialised_reads() {
    assert_found(&[
        (
            "void main() { float x; if (LOCAL < 8) x = 1;\n float sum = subgroupInclusiveAdd(x); if (LOCAL < «9|8») data[GLOBAL] = uint(sum); }",
            &["a.comp:2: read of uninitialised x: its value is written to a buffer"],
        ),
        (
            "shared uint sum; void main() { sum = 0; barrier(); uint x«| = 0»; if (LOCAL > 3) x = 1;\n atomicAdd(sum, x); }",
            &["a.comp:2: read of uninitialised x"],
        ),
        (
            "shared uint last; void main() { «|last = 0;» barrier();\n data[GLOBAL] = atomicExchange(last, 1); }",
            &["a.comp:2: read of uninitialised last"],
        ),
        (
            "void main() { uint sum«| = 0»; for (uint i = 0; i < LOCAL; i++)\n sum += i;\n data[GLOBAL] = LOCAL > 0 ? sum : 0; }",
            &["a.comp:2: read of uninitialised sum: its value is written to a buffer at a.comp:3"],
        ),
        (
            "shared uint tile[64]; void main() { if (LOCAL < «60|64») tile[LOCAL] = 1; barrier();\n uint x = tile[63 - LOCAL];\n if (x > 0) data[GLOBAL] = 1; }",
            &["a.comp:2: read of uninitialised tile[..]: its value decides a branch at a.comp:3", "(8 times)"],
        ),
        (
            "struct S { uint a, b; }; void main() { S s; s.a = GLOBAL;\n S copy = s; data[copy.«b|a» % 128 | GLOBAL] = 1; }",
            &["a.comp:2: read of uninitialised s.b: its value is used in an address"],
        ),
        (
            "void main() { uint x; if (LOCAL < 8) x = 1; bool set = LOCAL < «9|8»;\n data[GLOBAL] = subgroupAdd(set && x > 0 ? 1 : 0); }",
            &["a.comp:2: read of uninitialised x"],
        ),
        (
            "shared uint count; void main() { «|if (LOCAL == 0) count = 0;» barrier(); atomicAdd(count, 1); barrier();\n data[GLOBAL] = count; }",
            &["a.comp:2: read of uninitialised count"],
        ),
    ]);
}
