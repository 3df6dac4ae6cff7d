//! `#[derive(Layout)]`. Depend on the `wgsure` crate, which re-exports it.
#![forbid(unsafe_code)]

use proc_macro::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Field, Result, Type, parse_macro_input, parse_quote};

/// Lists the fields of a struct, so that wgsure can compare them with a shader's.
#[proc_macro_derive(Layout, attributes(layout))]
pub fn derive_layout(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    implement(input).unwrap_or_else(|error| error.into_compile_error().into())
}

fn implement(mut input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(
            &input.ident,
            "only a struct has a layout in WGSL",
        ));
    };
    let mut statements = Vec::new();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let own_type = &field.ty;
        let described = stated_type(field)?.unwrap_or_else(|| own_type.clone());
        let name = match field.ident.as_ref().map(|ident| ident.unraw().to_string()) {
            Some(name) => quote!(::core::option::Option::Some(#name)),
            None => quote!(::core::option::Option::None),
        };
        statements.push(quote! {
            const {
                ::core::assert!(
                    ::core::mem::size_of::<#described>() == ::core::mem::size_of::<#own_type>(),
                    "the type in `#[layout(as = ..)]` must have the size of its field",
                );
            }
            fields.add::<#described>(#name, offset + ::core::mem::offset_of!(Self, #member));
        });
    }
    for parameter in input.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::wgsure::Layout));
    }
    let name = &input.ident;
    let (parameters, arguments, bounds) = input.generics.split_for_impl();
    let implementation = quote! {
        impl #parameters ::wgsure::Layout for #name #arguments #bounds {
            fn describe(fields: &mut ::wgsure::internal::Fields, offset: usize) {
                #(#statements)*
            }
        }
    };
    Ok(implementation.into())
}

/// Returns the type in a field's `#[layout(as = TYPE)]`.
fn stated_type(field: &Field) -> Result<Option<Type>> {
    let mut stated = None;
    for attribute in field
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("layout"))
    {
        stated = Some(attribute.parse_args_with(|input: syn::parse::ParseStream| {
            input.parse::<syn::Token![as]>()?;
            input.parse::<syn::Token![=]>()?;
            input.parse()
        })?);
    }
    Ok(stated)
}
