//! LLVM's names for the kinds, fields and constants of debug metadata.

use std::sync::LazyLock;

use defuse_mir::debug::{Field, Kind, Traits};
use defuse_mir::{DebugRecord, HashMap};

/// The operations that expressions of variables use, and the encodings of a conversion, by DWARF's numbers.
#[rustfmt::skip]
pub(crate) const EXPRESSION_WORDS: &[(&str, u64)] = &[
    ("DW_OP_deref", 0x06), ("DW_OP_constu", 0x10), ("DW_OP_consts", 0x11), ("DW_OP_dup", 0x12),
    ("DW_OP_over", 0x14), ("DW_OP_swap", 0x16), ("DW_OP_xderef", 0x18), ("DW_OP_and", 0x1a),
    ("DW_OP_div", 0x1b), ("DW_OP_minus", 0x1c), ("DW_OP_mod", 0x1d), ("DW_OP_mul", 0x1e), ("DW_OP_neg", 0x1f),
    ("DW_OP_not", 0x20), ("DW_OP_or", 0x21), ("DW_OP_plus", 0x22), ("DW_OP_plus_uconst", 0x23),
    ("DW_OP_shl", 0x24), ("DW_OP_shr", 0x25), ("DW_OP_shra", 0x26), ("DW_OP_xor", 0x27), ("DW_OP_eq", 0x29),
    ("DW_OP_ge", 0x2a), ("DW_OP_gt", 0x2b), ("DW_OP_le", 0x2c), ("DW_OP_lt", 0x2d), ("DW_OP_ne", 0x2e),
    ("DW_OP_lit0", 0x30), ("DW_OP_deref_size", 0x94), ("DW_OP_stack_value", 0x9f),
    ("DW_OP_LLVM_convert", DebugRecord::CONVERT), ("DW_ATE_signed", 0x05), ("DW_ATE_unsigned", 0x07),
];

pub(crate) fn kind_named(name: &[u8]) -> Kind {
    match name {
        b"" => Kind::List,
        b"DILocation" => Kind::Location,
        b"DIDerivedType" => Kind::DerivedType,
        b"DICompositeType" => Kind::CompositeType,
        b"DIBasicType" => Kind::BasicType,
        b"DISubroutineType" => Kind::FunctionType,
        b"DISubrange" => Kind::Subrange,
        b"DIEnumerator" => Kind::Enumerator,
        b"DISubprogram" => Kind::Subprogram,
        b"DILexicalBlock" => Kind::LexicalBlock,
        b"DILexicalBlockFile" => Kind::LexicalBlockFile,
        b"DINamespace" => Kind::Namespace,
        b"DIGlobalVariable" => Kind::GlobalVariable,
        b"DIGlobalVariableExpression" => Kind::GlobalExpression,
        b"DILocalVariable" => Kind::LocalVariable,
        b"DILabel" => Kind::Label,
        b"DIExpression" => Kind::Expression,
        b"DICompileUnit" => Kind::Unit,
        b"DIFile" => Kind::File,
        b"DITemplateTypeParameter" => Kind::TemplateType,
        b"DITemplateValueParameter" => Kind::TemplateValue,
        b"DIImportedEntity" => Kind::Import,
        _ => Kind::Other,
    }
}

/// The field that LLVM calls `name`, if MIR keeps it.
pub(crate) fn field_named(name: &[u8]) -> Option<Field> {
    Some(match name {
        b"tag" => Field::Tag,
        b"name" | b"filename" => Field::Name,
        b"scope" => Field::Scope,
        b"file" => Field::File,
        b"line" => Field::Line,
        b"column" => Field::Column,
        b"baseType" | b"type" => Field::Type,
        b"size" => Field::Size,
        b"offset" => Field::Offset,
        b"inlinedAt" => Field::InlinedAt,
        b"linkageName" => Field::LinkageName,
        b"scopeLine" => Field::ScopeLine,
        b"discriminator" => Field::Discriminator,
        b"types" => Field::Types,
        b"elements" => Field::Elements,
        b"align" => Field::Align,
        b"encoding" => Field::Encoding,
        b"count" => Field::Count,
        b"lowerBound" => Field::LowerBound,
        b"upperBound" => Field::UpperBound,
        b"value" => Field::Value,
        b"arg" => Field::Argument,
        b"annotations" => Field::Annotations,
        b"retainedNodes" | b"retainedTypes" => Field::Retained,
        b"enums" => Field::Enums,
        b"globals" => Field::Globals,
        b"unit" => Field::Unit,
        b"declaration" => Field::Declaration,
        b"var" => Field::Variable,
        b"expr" => Field::Expression,
        b"directory" => Field::Directory,
        b"source" => Field::Source,
        b"checksum" => Field::Checksum,
        b"language" => Field::Language,
        b"producer" => Field::Producer,
        b"emissionKind" => Field::Detail,
        b"cc" => Field::Convention,
        b"dwarfAddressSpace" => Field::AddressSpace,
        b"extraData" => Field::Extra,
        b"templateParams" => Field::Parameters,
        b"containingType" | b"vtableHolder" => Field::Container,
        b"virtualIndex" => Field::VirtualIndex,
        b"imports" => Field::Imports,
        b"entity" => Field::Entity,
        _ => return None,
    })
}

/// What the flag, or the truth of the field, called `name` says.
pub(crate) fn trait_named(name: &[u8]) -> Traits {
    match name {
        b"DIFlagFwdDecl" => Traits::INCOMPLETE,
        b"DIFlagBitField" => Traits::BIT_FIELD,
        b"DIFlagArtificial" => Traits::ARTIFICIAL,
        b"DIFlagPrototyped" => Traits::PROTOTYPED,
        b"DIFlagVector" => Traits::VECTOR,
        b"DIFlagNoReturn" => Traits::NO_RETURN,
        b"DIFlagStaticMember" => Traits::STATIC,
        b"DIFlagEnumClass" => Traits::ENUM_CLASS,
        b"DISPFlagLocalToUnit" | b"isLocal" => Traits::LOCAL,
        b"DISPFlagDefinition" | b"isDefinition" => Traits::DEFINITION,
        b"DISPFlagOptimized" | b"isOptimized" => Traits::OPTIMIZED,
        b"isUnsigned" => Traits::UNSIGNED,
        b"DIFlagPrivate" => Traits::PRIVATE,
        b"DIFlagProtected" => Traits::PROTECTED,
        b"DIFlagPublic" => Traits::PUBLIC,
        b"DIFlagVirtual" | b"DISPFlagVirtual" => Traits::VIRTUAL,
        b"DIFlagIndirectVirtualBase" => Traits::VIRTUAL | Traits::INCOMPLETE,
        b"DISPFlagPureVirtual" => Traits::PURE_VIRTUAL,
        b"DIFlagObjectPointer" => Traits::OBJECT_POINTER,
        b"DIFlagTypePassByValue" => Traits::BY_VALUE,
        b"DIFlagTypePassByReference" => Traits::BY_REFERENCE,
        b"DIFlagExportSymbols" | b"exportSymbols" => Traits::TRANSPARENT,
        b"DISPFlagMainSubprogram" => Traits::MAIN,
        _ => Traits::empty(),
    }
}

/// The number of the constant called `name`: one of DWARF's, or a unit's level of detail.
pub(crate) fn constant_named(name: &[u8]) -> Option<i64> {
    static NUMBERS: LazyLock<HashMap<&'static [u8], i64>> = LazyLock::new(|| {
        let of_dwarf = (0..=u8::MAX).flat_map(|number| {
            let names = [
                gimli::DwTag(number.into()).static_string(),
                gimli::DwAte(number).static_string(),
                gimli::DwLang(number.into()).static_string(),
                gimli::DwCc(number).static_string(),
                gimli::DwOp(number).static_string(),
            ];
            names.into_iter().flatten().map(move |name| (name, i64::from(number)))
        });
        let of_gnu = (0x4100..0x4110)
            .filter_map(|number| Some((gimli::DwTag(number).static_string()?, number.into())));
        // As the one bit of an `i1` reads when its sign is extended.
        let of_dwarf = of_dwarf.chain(of_gnu).chain([("true", -1), ("false", 0)]);
        let details = ["NoDebug", "FullDebug", "LineTablesOnly", "DebugDirectivesOnly"].into_iter().zip(0..);
        of_dwarf.chain(details).map(|(name, number)| (name.as_bytes(), number)).collect()
    });
    NUMBERS.get(name).copied()
}
