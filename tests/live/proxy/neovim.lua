-- Types a line, renames a function and a module, and saves. Runs on Neovim 0.7 and later.

local function session()
  local hang, buffer = 200000, vim.api.nvim_get_current_buf()
  local capabilities = vim.lsp.protocol.make_client_capabilities()
  capabilities.workspace.fileOperations = { willRename = true }
  local id = vim.lsp.start_client({
    cmd = { vim.g.refactor, 'lsp' },
    root_dir = vim.fn.getcwd(),
    capabilities = capabilities,
    init_options = { checkOnSave = false, cachePriming = { enable = false } },
    settings = { ['rust-analyzer'] = { checkOnSave = false, cachePriming = { enable = false } } },
  })
  local client = vim.lsp.get_client_by_id(id)
  vim.lsp.buf_attach_client(buffer, id)
  assert(vim.wait(hang, function() return client.initialized end), 'not initialized')

  local function ask(method, params)
    local answer = assert(vim.lsp.buf_request_sync(buffer, method, params, hang))[id]
    assert(not (answer.err or answer.error), vim.inspect(answer))
    return answer.result
  end
  local function at(line, character, more)
    local document = { uri = vim.uri_from_bufnr(buffer) }
    more.textDocument, more.position = document, { line = line, character = character }
    return more
  end
  local function apply(edit)
    vim.lsp.util.apply_workspace_edit(edit, client.offset_encoding)
    vim.cmd('silent wall')
  end

  vim.api.nvim_buf_set_lines(buffer, 3, 3, true, { 'pub fn typed() { weigh(); parts::call() }' })
  local uses = ask('textDocument/references', at(2, 7, { context = { includeDeclaration = false } }))
  assert(#uses == 2, vim.inspect(uses))
  assert(ask('textDocument/prepareRename', at(2, 7, {})))
  apply(ask('textDocument/rename', at(2, 7, { newName = 'heft' })))

  local edit, files = ask('textDocument/rename', at(0, 8, { newName = 'scales' })), {}
  for _, change in ipairs(edit.documentChanges) do
    if change.kind == 'rename' then
      table.insert(files, { oldUri = change.oldUri, newUri = change.newUri })
    end
  end
  local twice = ask('workspace/willRenameFiles', { files = files })
  assert(twice == nil or twice == vim.NIL, vim.inspect(twice))
  apply(edit)

  -- Only asked for, since Neovim 0.7 fails to rename a folder.
  local steps = ask('textDocument/rename', at(4, 8, { newName = 'nest' })).documentChanges
  assert(steps[#steps].textDocument.uri:find('/src/nest/leaf.rs$'), vim.inspect(steps))
end

local succeeded, problem = pcall(session)
if not succeeded then
  io.stderr:write(tostring(problem), '\n')
end
vim.cmd(succeeded and 'qall!' or 'cquit')
