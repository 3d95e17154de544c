# frozen_string_literal: true

# A host site around the Rails example. It answers the one request whose path is its argument.

require "action_controller"
require "rack/mock"
require_relative "../../infra/deploy/datablock"

class ProjectsController < ActionController::Base
  include Datablock

  def show
    backend = register_with_datablock(params[:channel])
    set_datablock_cookie(params[:channel], params[:role].presence)
    render plain: backend
  end

  def switched = render(plain: on_datablock?(params[:channel]).to_s)

  def remix = render(plain: copy_in_datablock(params[:from], params[:channel]))

  def delete_account
    erase_from_datablock(params[:channels])
    head :ok
  end
end

env = Rack::MockRequest.env_for("https://site.example#{ARGV.fetch(0)}")
env["action_dispatch.cookies_same_site_protection"] = proc {}
action = env["PATH_INFO"] == "/project" ? "show" : env["PATH_INFO"].delete_prefix("/")
status, headers, body = ActionDispatch::Cookies.new(ProjectsController.action(action)).call(env)
puts JSON.generate([status, headers.to_h, body.to_enum.to_a.join])
