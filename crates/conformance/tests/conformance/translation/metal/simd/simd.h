// naga includes this file, and uses nothing that `metal_stdlib` does not declare.
