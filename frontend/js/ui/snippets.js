export const WAYS = [{ name: "python", title: "Python", text: "x", snippets: [["Python", "import hark"]] }];
