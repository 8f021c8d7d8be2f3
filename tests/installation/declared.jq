# From clang's dump of namespace senary, the symbols that are declared there and not defined. Templates have none.
def members: ., (select(.kind | IN("NamespaceDecl", "CXXRecordDecl", "FriendDecl")) | .inner[]? | members);
def is_defined: any(.inner[]?; .kind == "CompoundStmt") or .isImplicit or .explicitlyDeleted or .explicitlyDefaulted or .pure;

[.[] | members | select(.mangledName and ((.kind | test("Function|Method|structor|Conversion")) or .storageClass == "extern"))]
| group_by(.mangledName)[] | select(any(.[]; is_defined) | not) | .[0].mangledName
